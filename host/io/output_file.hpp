#pragma once

#include <cstdint>
#include <filesystem>
#include <list>
#include <string>
#include <string_view>

namespace sparsedoa::io {

/// A file that is replaced atomically. Bytes go to a hidden temporary file in the target's
/// directory, which `commit` renames and the destructor otherwise removes. "-" is standard output;
/// it, and a pipe or a device, are written directly. Writes are not buffered.
class OutputFile {
 public:
  /// Throws `InputError` if the file cannot be created, so open it before a long job.
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Replaces bytes that were written before, which a pipe cannot do.
  void overwrite(std::int64_t offset, std::string_view bytes);
  /// Whether bytes are written directly, without a temporary file.
  bool is_stream() const { return target_.empty(); }
  bool is_terminal() const;

  /// Reports any delayed write error. `commit` calls it too.
  void close();
  void commit();

 private:
  [[noreturn]] void throw_write_error() const;

  std::string name_;
  std::filesystem::path target_;
  std::string temporary_path_;  ///< Empty if there is no temporary file.
  int descriptor_ = -1;
};

/// The outputs of one job. None replaces its target until all have been written without error.
class OutputGroup {
 public:
  OutputFile& open_file(const std::filesystem::path& path) { return files_.emplace_back(path); }
  void commit();

 private:
  std::list<OutputFile> files_;
};

/// Removes the temporary file of every open `OutputFile`. It is async-signal-safe.
void remove_temporary_outputs();

/// The absolute path that a write to `path` creates or changes, also through a dangling link.
std::filesystem::path resolve_output_path(std::filesystem::path path);

/// Such as ".npy", in lower case.
std::string get_extension(const std::filesystem::path& path);

}  // namespace sparsedoa::io
