#include "host/io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <random>
#include <system_error>
#include <utility>

#include "host/support/require.hpp"

namespace sparsedoa::io {
namespace {

namespace fs = std::filesystem;

/// The temporary files that exist, in a form that a signal handler can read.
std::array<std::atomic<const char*>, 64> temporary_paths;

void replace_entry(const char* old_entry, const char* new_entry) {
  for (auto& entry : temporary_paths) {
    const char* expected = old_entry;
    if (entry.compare_exchange_strong(expected, new_entry)) return;
  }
}

}  // namespace

fs::path resolve_output_path(fs::path path) {
  constexpr int kMaxLinkDepth = 40;
  std::error_code error;
  for (int depth = 0; depth < kMaxLinkDepth && fs::is_symlink(path, error); ++depth) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  return error ? path : resolved;
}

OutputFile::OutputFile(const fs::path& path) : name_(path == "-" ? "standard output" : path) {
  require(!path.empty(), "the name of an output file is empty");
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (path == "-" || path == "/dev/stdout") {
    descriptor_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (exists ? access(path.c_str(), W_OK) == 0 : errno == ENOENT) {
    target_ = resolve_output_path(path);
    temporary_path_ =
        target_.parent_path() / std::format(".sparsedoa-{:08x}", std::random_device()());
    const mode_t mode = exists ? existing.st_mode & 0777 : 0666;
    descriptor_ = open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor_ >= 0) replace_entry(nullptr, temporary_path_.c_str());
    if (descriptor_ >= 0 && exists) fchmod(descriptor_, mode);  // Overrides the umask.
  }
  if (descriptor_ >= 0) return;
  if (errno == ENOSPC || errno == EDQUOT) throw_write_error();
  throw_input_error("cannot write {}: {}", name_, std::strerror(errno));
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (temporary_path_.empty()) return;
  unlink(temporary_path_.c_str());
  replace_entry(temporary_path_.c_str(), nullptr);
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) throw_write_error();
    bytes.remove_prefix(count);
  }
}

void OutputFile::overwrite(std::int64_t offset, std::string_view bytes) {
  if (pwrite(descriptor_, bytes.data(), bytes.size(), offset) != std::ssize(bytes))
    throw_write_error();
}

bool OutputFile::is_terminal() const {
  return isatty(descriptor_) != 0;
}

void OutputFile::close() {
  if (descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) != 0) throw_write_error();
}

void OutputFile::commit() {
  close();
  if (temporary_path_.empty()) return;
  if (rename(temporary_path_.c_str(), target_.c_str()) != 0) throw_write_error();
  replace_entry(temporary_path_.c_str(), nullptr);
  temporary_path_.clear();
}

void OutputFile::throw_write_error() const {
  throw std::system_error(errno, std::generic_category(), "cannot write " + name_);
}

void remove_temporary_outputs() {
  for (const auto& entry : temporary_paths) {
    if (const char* path = entry.load()) unlink(path);
  }
}

void OutputGroup::commit() {
  for (OutputFile& file : files_) file.close();
  for (OutputFile& file : files_) file.commit();
}

std::string get_extension(const fs::path& path) {
  std::string extension = path.extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

}  // namespace sparsedoa::io
