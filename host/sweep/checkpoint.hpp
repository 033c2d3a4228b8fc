#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "sparsedoa/sweep.hpp"

namespace sparsedoa {

/// A hash of every setting of `study` that a metric depends on.
std::uint64_t compute_study_hash(const Study& study);

/// A sweep's completed rows on disk: a JSON header line, then a JSON line for each row.
class Checkpoint {
 public:
  /// Throws `InputError`, and leaves the file unchanged, if it is no checkpoint, belongs to another
  /// study or estimator, or is locked by another process.
  Checkpoint(std::filesystem::path path, std::uint64_t study_hash);
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
  ~Checkpoint();

  /// The rows that the file held when it was opened.
  const std::vector<SweepRow>& get_initial_rows() const { return initial_rows_; }
  void append_row(const SweepRow& row);

 private:
  std::filesystem::path path_;
  /// Written with the first row, so that a sweep without a completed row leaves no file.
  std::string pending_header_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::vector<SweepRow> initial_rows_;
};

}  // namespace sparsedoa
