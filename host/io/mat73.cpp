// A MAT file of version 7.3 is an HDF5 file. It is read through that library, on which matio
// builds, because matio 1.5.23 does not recognize the variables that Python's writers create.
#include <hdf5.h>

#include <algorithm>
#include <functional>

#include "host/io/file_storage.hpp"
#include "host/io/variables.hpp"
#include "host/support/require.hpp"

namespace sparsedoa::io {
namespace {

/// Element indices or counts, from the slowest axis to the fastest: MATLAB's axes in reverse.
using Extents = std::vector<hsize_t>;

/// A shared reference to any HDF5 object.
class Handle {
 public:
  Handle(hid_t id) : id_(id), owner_(nullptr, [id](void*) { H5Idec_ref(id); }) {
    require(id >= 0, "the MAT file is corrupt or truncated");
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
  std::shared_ptr<void> owner_;
};

/// HDF5 prints its errors unless each thread disables that.
void silence_errors() {
  H5Eset_auto(H5E_DEFAULT, nullptr, nullptr);
}

Handle get_native_type(hid_t dataset) {
  return H5Tget_native_type(Handle(H5Dget_type(dataset)), H5T_DIR_ASCEND);
}

std::int64_t count_elements(const Extents& extents) {
  return std::ranges::fold_left(extents, std::int64_t{1}, std::multiplies());
}

/// The layout of the whole dataset in memory. Empty if it is not a numeric array.
std::optional<Tensor> describe_tensor(hid_t dataset) {
  const Handle type = get_native_type(dataset);
  const bool is_complex = H5Tget_class(type) == H5T_COMPOUND && H5Tget_nmembers(type) == 2 &&
                          H5Tget_member_index(type, "imag") != 0;
  const Handle part = is_complex ? Handle(H5Tget_member_type(type, 0)) : type;
  const int byte_count = static_cast<int>(H5Tget_size(part));
  const bool is_float = H5Tget_class(part) == H5T_FLOAT && (byte_count == 4 || byte_count == 8);
  std::array<hsize_t, H5S_MAX_RANK> lengths{};
  const int rank =
      H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset)), lengths.data(), nullptr);
  // Text and logical values are integers that carry this attribute.
  if (!(is_float || H5Tget_class(part) == H5T_INTEGER) || rank < 2 ||
      (is_complex && H5Tequal(part, Handle(H5Tget_member_type(type, 1))) <= 0) ||
      H5Aexists(dataset, "MATLAB_int_decode") != 0) {
    return std::nullopt;
  }
  using enum ScalarType::Kind;
  const auto kind = is_float                            ? floating
                    : H5Tget_sign(part) == H5T_SGN_NONE ? unsigned_integer
                                                        : signed_integer;
  return Tensor::make_packed({kind, byte_count}, is_complex,
                             {lengths.rend() - rank, lengths.rend()}, Tensor::Order::column_major);
}

Tensor require_tensor(hid_t dataset) {
  std::optional<Tensor> tensor = describe_tensor(dataset);
  require(tensor.has_value(), kNonNumericMessage);
  return *std::move(tensor);
}

/// HDF5 decompresses every chunk that a read touches. If chunks are long along the block axis, each
/// batch would decompress the same ones again, in quadratic time; the dataset is then decompressed
/// once, to a scratch file.
class DatasetStorage final : public Storage {
 public:
  DatasetStorage(Handle dataset, Tensor tensor)
      : dataset_(std::move(dataset)),
        tensor_(std::move(tensor)),
        shape_(tensor_.shape.rbegin(), tensor_.shape.rend()),
        chunk_shape_(shape_.size(), 1) {
    const Handle properties = H5Dget_create_plist(dataset_);
    if (H5Pget_nfilters(properties) <= 0) return;
    H5Pget_chunk(properties, static_cast<int>(shape_.size()), chunk_shape_.data());
    require(!std::ranges::contains(chunk_shape_, 0U), "the MAT file is corrupt");
  }

  SampleView load_region(const SampleLayout& region, Axis axis, std::int64_t min_length) override {
    silence_errors();
    const std::size_t rank = shape_.size();
    Extents start(rank);
    Extents count(rank, 1);
    for (std::size_t i = 0; i < rank; ++i) {
      start[rank - 1 - i] = region.offset / tensor_.strides[i] % tensor_.shape[i];
      for (const Axis region_axis : {kBlocks, kSensors, kColumns, kParts}) {
        if (region.strides[region_axis] != tensor_.strides[i] || tensor_.shape[i] == 1) continue;
        count[rank - 1 - i] *= region.shape[region_axis];
      }
    }
    if (!scratch_copy_ && record_decompression(start, count)) copy_to_scratch_file();
    if (scratch_copy_) return scratch_copy_->load_region(region, axis, min_length);
    std::swap(buffers_[0], buffers_[1]);
    read_hyperslab(start, count, buffers_[0]);
    return {buffers_[0].data(), region.to_packed()};
  }

 private:
  std::int64_t get_element_bytes() const { return tensor_.strides.front(); }

  void read_hyperslab(const Extents& start, const Extents& count, std::vector<std::byte>& buffer) {
    const Handle source = H5Dget_space(dataset_);
    H5Sselect_hyperslab(source, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
    const Handle target = H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr);
    buffer.resize(count_elements(count) * get_element_bytes());
    const herr_t status =
        H5Dread(dataset_, get_native_type(dataset_), target, source, H5P_DEFAULT, buffer.data());
    require(status >= 0, "the MAT file is corrupt");
  }

  /// Adds a read to the totals, and returns whether most of the decompression has been wasted.
  bool record_decompression(const Extents& start, const Extents& count) {
    constexpr std::int64_t kMaxAmplification = 2;
    Extents touched(count.size());
    for (std::size_t i = 0; i < count.size(); ++i) {
      const hsize_t chunk = chunk_shape_[i];
      const hsize_t end = std::min(shape_[i], (start[i] + count[i] + chunk - 1) / chunk * chunk);
      touched[i] = end - start[i] / chunk * chunk;
    }
    requested_count_ += count_elements(count);
    decompressed_count_ += count_elements(touched);
    return decompressed_count_ > kMaxAmplification * requested_count_;
  }

  /// Reads tiles of whole chunks, and writes each tile's contiguous runs to their offsets.
  void copy_to_scratch_file() {
    constexpr std::int64_t kMaxTileBytes = 32 << 20;
    const std::size_t rank = shape_.size();
    Extents tile_shape = chunk_shape_;
    for (std::size_t i = rank; i-- > 0;) {
      const hsize_t factor = kMaxTileBytes / get_element_bytes() / count_elements(tile_shape);
      tile_shape[i] = std::min(shape_[i], tile_shape[i] * std::max<hsize_t>(factor, 1));
    }
    // A run spans `run_axis` and the faster axes, which every tile covers.
    std::size_t run_axis = rank - 1;
    while (run_axis > 0 && tile_shape[run_axis] == shape_[run_axis]) --run_axis;

    FileRange scratch{File::create_temporary(), 0, tensor_.get_byte_count()};
    std::vector<std::byte> tile;
    for (Extents start(rank); start[0] < shape_[0];) {
      Extents count(rank);
      for (std::size_t i = 0; i < rank; ++i)
        count[i] = std::min(tile_shape[i], shape_[i] - start[i]);
      read_hyperslab(start, count, tile);
      const std::int64_t run_bytes = count[run_axis] * tensor_.strides[rank - 1 - run_axis];
      for (std::int64_t run = 0; run * run_bytes < std::ssize(tile); ++run) {
        std::int64_t offset = start[run_axis] * tensor_.strides[rank - 1 - run_axis];
        for (hsize_t i = run_axis, rest = run; i-- > 0; rest /= count[i]) {
          offset += (start[i] + rest % count[i]) * tensor_.strides[rank - 1 - i];
        }
        scratch.file->write_at(offset, std::span(tile).subspan(run * run_bytes, run_bytes));
      }
      for (std::size_t i = rank - 1; (start[i] += tile_shape[i]) >= shape_[i] && i > 0; --i) {
        start[i] = 0;
      }
    }
    scratch_copy_ = make_file_storage(std::move(scratch));
  }

  Handle dataset_;
  Tensor tensor_;
  Extents shape_;
  Extents chunk_shape_;  ///< All 1 unless the dataset is compressed.
  std::int64_t requested_count_ = 0;
  std::int64_t decompressed_count_ = 0;
  std::array<std::vector<std::byte>, 2> buffers_;
  std::unique_ptr<Storage> scratch_copy_;
};

StoredTensor open_dataset(const Handle& dataset) {
  const Tensor tensor = require_tensor(dataset);
  const auto stored_bytes = static_cast<std::int64_t>(H5Dget_storage_size(dataset));
  // HDF5 returns zeros for values that were never written.
  if (tensor.get_byte_count() / kMaxCompressionRatio > stored_bytes) {
    require_expected_size(tensor.get_byte_count(), stored_bytes);
  }
  return {tensor, std::make_unique<DatasetStorage>(dataset, tensor)};
}

herr_t add_link_path(hid_t /*group*/, const char* path, const H5L_info_t* link, void* paths) {
  if (link->type == H5L_TYPE_HARD)
    static_cast<std::vector<std::string>*>(paths)->emplace_back(path);
  return 0;
}

}  // namespace

std::vector<Variable> list_mat73_variables(const std::filesystem::path& path) {
  silence_errors();
  const hid_t file_id = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  require(file_id >= 0 || !File::open(path)->is_locked(),
          "it is locked by another program that has it open for writing: close it there, or read a "
          "copy");
  const Handle file = file_id;
  std::vector<std::string> paths;
  require(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add_link_path, &paths) >= 0,
          "the MAT file is corrupt");

  // Cell and structure arrays hold references to their elements, which are stored under "#refs#".
  const bool has_referenced_samples = std::ranges::any_of(paths, [&](const std::string& name) {
    if (!name.starts_with("#refs#/")) return false;
    const Handle object = H5Oopen(file, name.c_str(), H5P_DEFAULT);
    const auto tensor = H5Iget_type(object) == H5I_DATASET ? describe_tensor(object) : std::nullopt;
    return tensor &&
           (tensor->imaginary_offset || tensor->get_scalar_count() > kMaxMetadataValueCount);
  });

  std::vector<Variable> variables;
  for (std::string& name : paths) {
    if (name.starts_with('#')) continue;
    const Handle object = H5Oopen(file, name.c_str(), H5P_DEFAULT);
    if (H5Iget_type(object) != H5I_DATASET) continue;
    std::ranges::replace(name, '/', '.');
    variables.push_back(
        {name, [object] { return require_tensor(object); },
         [object] { return open_dataset(object); },
         has_referenced_samples && H5Tget_class(Handle(H5Dget_type(object))) == H5T_REFERENCE});
  }
  return variables;
}

}  // namespace sparsedoa::io
