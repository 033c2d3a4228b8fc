#include "host/io/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>
#include <vector>

#include "host/support/require.hpp"

namespace sparsedoa::io {
namespace {

constexpr int kBufferBytes = 1 << 20;

}  // namespace

std::int64_t ByteStream::read_all(std::span<std::byte> buffer) {
  std::int64_t total_count = 0;
  while (total_count < std::ssize(buffer)) {
    const std::int64_t count = read_some(buffer.subspan(total_count));
    if (count == 0) break;
    total_count += count;
  }
  return total_count;
}

std::unique_ptr<File> File::open(const std::filesystem::path& path) {
  const bool is_stdin = path == "-";
  require(!is_stdin || isatty(STDIN_FILENO) == 0, "standard input is a terminal: pipe samples in");
  const int descriptor = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = errno;
  require(descriptor >= 0, "cannot read {}: {}", path.string(), std::strerror(error));
  auto file = std::make_unique<File>(descriptor, is_stdin ? "standard input" : path.string());
  require(is_stdin || !std::filesystem::is_directory(path), "{} is a directory", path.string());
  fcntl(descriptor, F_SETPIPE_SZ, kBufferBytes);  // Fewer context switches, if it is a pipe.
  return file;
}

std::unique_ptr<File> File::create_temporary() {
  const std::filesystem::path directory = std::filesystem::temp_directory_path();
  std::string path = directory / "sparsedoa-XXXXXX";
  auto file = std::make_unique<File>(-1, "a scratch file in " + directory.string());
  file->descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (file->descriptor_ < 0) file->throw_system_error("create");
  unlink(path.c_str());
  return file;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::int64_t File::read_some(std::span<std::byte> buffer) {
  const ssize_t count = ::read(descriptor_, buffer.data(), buffer.size());
  if (count < 0) throw_system_error("read");
  return count;
}

bool File::is_ready() {
  pollfd request{descriptor_, POLLIN, 0};
  return poll(&request, 1, 0) > 0;
}

std::optional<std::int64_t> File::get_remaining_bytes() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size - get_position();
}

std::int64_t File::get_position() const {
  return lseek(descriptor_, 0, SEEK_CUR);
}

bool File::is_locked() const {
  return flock(descriptor_, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void File::read_at(std::int64_t offset, std::span<std::byte> buffer) const {
  const ssize_t count = pread(descriptor_, buffer.data(), buffer.size(), offset);
  if (count < 0) throw_system_error("read");
  require(count == std::ssize(buffer), "{} was truncated while it was being read", name_);
}

std::shared_ptr<const std::byte> File::map_range(std::int64_t offset,
                                                 std::int64_t byte_count) const {
  const std::int64_t page_offset = offset % sysconf(_SC_PAGESIZE);
  const std::int64_t length = page_offset + byte_count;
  void* start = mmap(nullptr, length, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor_,
                     offset - page_offset);
  if (start == MAP_FAILED) throw_system_error("read");  // NOLINT(performance-no-int-to-ptr)
  return {static_cast<const std::byte*>(start) + page_offset,
          [start, length](const std::byte*) { munmap(start, length); }};
}

void File::write_at(std::int64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0) throw_system_error("write");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::throw_system_error(const char* action) const {
  const int error = errno;
  throw std::system_error(error, std::generic_category(),
                          std::format("cannot {} {}", action, name_));
}

void append_stream(ByteStream& stream, FileRange& scratch) {
  std::vector<std::byte> buffer(kBufferBytes);
  while (const std::int64_t count = stream.read_some(buffer)) {
    scratch.file->write_at(scratch.offset + scratch.byte_count, std::span(buffer).first(count));
    scratch.byte_count += count;
  }
}

FileRange make_file_range(std::unique_ptr<File> file) {
  if (const std::optional<std::int64_t> byte_count = file->get_remaining_bytes()) {
    const std::int64_t offset = file->get_position();
    return {std::move(file), offset, *byte_count};
  }
  FileRange scratch{File::create_temporary()};
  append_stream(*file, scratch);
  return scratch;
}

}  // namespace sparsedoa::io
