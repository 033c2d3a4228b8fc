#include "host/io/job_paths.hpp"

#include <sys/stat.h>

#include <optional>

#include "host/io/output_file.hpp"
#include "host/support/require.hpp"

namespace sparsedoa::io {
namespace {

namespace fs = std::filesystem;

/// Equal for all names of one file. Empty for a terminal, a socket or /dev/null, which a job may
/// both read and write.
std::optional<std::string> get_file_identity(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return resolve_output_path(path).string();
  if (S_ISCHR(status.st_mode) || S_ISSOCK(status.st_mode)) return std::nullopt;
  return std::format("{}:{}", status.st_dev, status.st_ino);
}

[[noreturn]] void throw_conflict(std::string_view output, std::string_view other) {
  throw_input_error("{} is also {}, which it would overwrite: choose another name", output, other);
}

}  // namespace

void JobPaths::add_input(const fs::path& path) {
  if (path.empty()) return;  // The reader reports it.
  const std::optional<std::string> identity = get_file_identity(path == "-" ? "/dev/stdin" : path);
  if (!identity) return;
  const auto output = output_descriptions_.find(*identity);
  if (output != output_descriptions_.end()) throw_conflict(output->second, "an input");
  inputs_.insert(*identity);
}

void JobPaths::add_output(const fs::path& path, const std::string& option) {
  require(!path.empty(), "{}: the file name is empty", option);
  const std::optional<std::string> identity = get_file_identity(path == "-" ? "/dev/stdout" : path);
  if (!identity) return;
  const std::string description =
      path == "-" ? "standard output" : std::format("{} {}", option, path.string());
  if (inputs_.contains(*identity)) throw_conflict(description, "an input");
  const auto [entry, is_new] = output_descriptions_.emplace(*identity, description);
  if (!is_new) throw_conflict(description, entry->second);
}

}  // namespace sparsedoa::io
