// A .npy file in a pipe: its header, and then every block that the header describes.
#include <algorithm>

#include "host/blocks/block_reader.hpp"
#include "host/io/file_storage.hpp"
#include "host/io/npy_header.hpp"
#include "sparsedoa/error.hpp"

namespace {

using namespace sparsedoa;

class MemoryStream final : public io::ByteStream {
 public:
  explicit MemoryStream(std::span<const std::byte> bytes) : bytes_(bytes) {}

  std::int64_t read_some(std::span<std::byte> buffer) override {
    const std::size_t count = std::min(buffer.size(), bytes_.size());
    std::copy_n(bytes_.begin(), count, buffer.begin());
    bytes_ = bytes_.subspan(count);
    return static_cast<std::int64_t>(count);
  }
  std::optional<std::int64_t> get_remaining_bytes() const override { return std::ssize(bytes_); }

 private:
  std::span<const std::byte> bytes_;
};

void read_all_blocks(std::span<const std::byte> bytes, const io::BlockingOptions& options) {
  auto stream = std::make_unique<MemoryStream>(bytes);
  const io::Tensor tensor = io::read_npy_header(*stream);
  io::Input input(io::infer_layout(tensor, 3, options),
                  io::make_stream_storage(std::move(stream), tensor.get_byte_count()));
  io::BlockReader reader(std::move(input), options, 256);
  while (reader.read_batch()) {
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::array<io::BlockingOptions, 7> cases = {
      {{},
       {.snapshots = 3, .hop = 2},
       {.snapshots = 2, .hop = 5},
       {.snapshots = 9, .covariance = true},
       {.channels = {2, 1, 0}},
       {.snapshots = 4, .channels = {3, 0, 1}},
       {.snapshots = 9, .covariance = true, .channels = {1, 2, 0}}}};
  try {
    read_all_blocks(std::as_bytes(std::span(data, size)), cases[size % cases.size()]);
  } catch (const InputError&) {
    return 0;  // The expected result for invalid input.
  }
  return 0;
}
