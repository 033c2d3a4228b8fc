// Samples that stay on disk or in a pipe, and pass through memory a batch at a time.
#pragma once

#include <memory>
#include <vector>

#include "host/blocks/storage.hpp"
#include "host/io/file.hpp"

namespace sparsedoa::io {

std::unique_ptr<Storage> make_file_storage(FileRange range);

/// The concatenation of `ranges`. Only contiguous regions can be loaded from it.
std::unique_ptr<Storage> make_concatenated_storage(std::vector<FileRange> ranges);

/// The rest of a stream, for which a header may have declared `expected_bytes`.
std::unique_ptr<Storage> make_stream_storage(std::unique_ptr<ByteStream> stream,
                                             std::int64_t expected_bytes = 0);

/// Throws `InputError` if there are fewer bytes than a header declared.
void require_expected_size(std::int64_t expected_bytes, std::int64_t available_bytes);

}  // namespace sparsedoa::io
