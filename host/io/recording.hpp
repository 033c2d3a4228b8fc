// The readers of continuous recordings, and what they share.
#pragma once

#include <string_view>

#include "host/io/input.hpp"
#include "host/support/require.hpp"

namespace sparsedoa::io {

/// Raw samples in one file, or in a file per channel. `scalars` has the type of each file.
Input open_raw_input(const InputRequest& request, const std::vector<ScalarType>& scalars);
/// SigMF recordings, collections and archives.
OpenedInput open_sigmf_input(const InputRequest& request);

/// Whether the name ends in .sigmf, or in that and the extension of a compressor.
bool is_sigmf_archive(const std::filesystem::path& path);

/// The number of `entry_bytes` in `byte_count`, which is all but `other_bytes` of a file. Throws
/// `InputError` if there is a remainder.
std::int64_t count_entries(std::int64_t byte_count, std::int64_t entry_bytes,
                           std::int64_t channel_count, std::int64_t other_bytes = 0);

/// Throws `InputError` unless the groups have one scalar type and match the request's sensors.
void validate_channel_groups(const Input& input, const InputRequest& request);

/// Returns `read()`, and prefixes any `InputError` from it with the name of `path`.
template <class Read>
auto with_file_context(const std::filesystem::path& path, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    const std::string name = path == "-" ? "standard input" : path;
    const std::string_view cause = error.what();
    if (cause.starts_with(name + " ") || cause.starts_with("cannot read ")) throw;
    throw_input_error("{}: {}", name, cause);
  }
}

}  // namespace sparsedoa::io
