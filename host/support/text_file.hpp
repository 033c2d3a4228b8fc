#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace sparsedoa {

/// The maximum size of a weights, study or metadata file.
inline constexpr std::size_t kMaxTextBytes = std::size_t{32} << 20;

/// Reads a file or pipe to its end, and removes a byte-order mark. Throws `InputError`.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace sparsedoa
