// Files that hold several arrays by name.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "host/io/input.hpp"

namespace sparsedoa::io {

/// Deflate's limit. A header that implies a higher ratio is invalid.
inline constexpr std::int64_t kMaxCompressionRatio = 1100;

/// A real array of up to this many values inside a container is assumed to be metadata.
inline constexpr std::int64_t kMaxMetadataValueCount = 16;

inline constexpr char kNonNumericMessage[] =
    "its variable is a cell array, a structure array, text, or a sparse or logical matrix: save "
    "the samples as one full array, such as cat(3, c{{:}}) for cells";

struct StoredTensor {
  Tensor tensor;
  std::unique_ptr<Storage> storage;
  std::string warning{};
};

struct Variable {
  std::string name;
  /// Its shape and type, without its values. Throws `InputError` if it is not a numeric array.
  std::function<Tensor()> read_header;
  std::function<StoredTensor()> open_storage;
  /// Whether it is a cell, structure or object array that may contain samples.
  bool is_container = false;
};

std::vector<Variable> list_npz_variables(const std::filesystem::path& path);
/// The fields of a structure are named as in MATLAB, such as "capture.iq".
std::vector<Variable> list_mat_variables(const std::filesystem::path& path);
std::vector<Variable> list_mat73_variables(const std::filesystem::path& path);

/// Opens `request.variable`, which may be "I,Q" for separate parts. If that is empty, it opens the
/// only variable that can hold the samples, or throws `InputError` with the candidates.
StoredTensor open_variable(const std::vector<Variable>& variables, const InputRequest& request);

}  // namespace sparsedoa::io
