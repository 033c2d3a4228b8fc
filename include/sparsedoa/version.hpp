#pragma once

/// The version of the headers. `sparsedoa::version()` returns that of the loaded library.
#define SPARSEDOA_VERSION "0.1.0"
#define SPARSEDOA_VERSION_MAJOR 0
#define SPARSEDOA_VERSION_MINOR 1
#define SPARSEDOA_VERSION_PATCH 0
