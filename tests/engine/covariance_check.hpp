// Checks an implementation of the covariance against a direct sum in float64.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <complex>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "kernels/covariance/records.hpp"
#include "kernels/covariance/samples.hpp"

namespace sparsedoa::test {

/// One call's input and output, in host memory.
struct CovarianceCall {
  Snapshots input;
  std::span<const std::byte> storage;  ///< Contains all of `input`.
  std::vector<int> channels;
  std::vector<kernels::Complex<float>> corrections;  ///< Empty without calibration.
  bool conjugate;
  std::vector<float> covariances;
  std::vector<kernels::BlockRecord> records;
};

enum class Layout : std::uint8_t { sensor_major, time_major, reversed, misaligned, covariance };

/// The factor on each block's samples. Neighbouring blocks share a warp on a GPU.
inline constexpr std::array kBlockScales = {1.0, 1e18, 0.0, 1e-14, double{NAN}, 300.0, 1.0};

template <class T>
void check_covariance(auto run, int sensor_count, int snapshot_count, Layout layout) {
  SCOPED_TRACE(testing::Message() << sensor_count << " × " << snapshot_count << ", layout "
                                  << static_cast<int>(layout) << ", " << sizeof(T) << " bytes");
  const bool is_covariance = layout == Layout::covariance;
  const int block_count = kBlockScales.size();
  const int column_count = is_covariance ? sensor_count : snapshot_count;
  const int block_size = sensor_count * column_count;
  std::vector<T> storage(2 * block_count * block_size + (layout == Layout::misaligned ? 1 : 0));
  auto* data = reinterpret_cast<std::complex<T>*>(storage.data() + storage.size() % 2);
  if (layout == Layout::reversed) data += block_count * block_size - 1;
  CovarianceCall call{Snapshots::samples(data, block_count, sensor_count, column_count),
                      std::as_bytes(std::span(storage)),
                      std::vector<int>(sensor_count),
                      {},
                      snapshot_count % 3 == 1,
                      std::vector<float>(block_count * sensor_count * sensor_count, NAN),
                      std::vector<kernels::BlockRecord>(block_count)};
  Snapshots& input = call.input;
  input.is_covariance = is_covariance;
  input.snapshots = snapshot_count;
  if (layout == Layout::time_major) input.sensor_stride = 1, input.snapshot_stride = sensor_count;
  if (layout == Layout::reversed) {
    input.block_stride *= -1, input.sensor_stride *= -1, input.snapshot_stride *= -1;
  }
  const auto get_sample = [&](int block, int channel, int t) -> std::complex<T>& {
    return data[block * input.block_stride + channel * input.sensor_stride +
                t * input.snapshot_stride];
  };

  std::mt19937 random(sensor_count + snapshot_count);
  std::uniform_real_distribution<float> uniform(0.5, 1.5);
  std::ranges::iota(call.channels, 0);
  std::ranges::shuffle(call.channels, random);
  for (int i = 0; sensor_count % 2 == 1 && i < sensor_count; ++i) {
    call.corrections.push_back({uniform(random), uniform(random)});
  }
  for (int block = 0; block < block_count; ++block) {
    const bool has_nan = std::isnan(kBlockScales[block]);
    const double scale = has_nan ? 1 : std::pow(kBlockScales[block], is_covariance ? 2 : 1);
    for (int i = 0; i < block_size; ++i) {
      const std::complex<double> value(uniform(random) - (is_covariance ? 0 : 1),
                                       uniform(random) - 1);
      get_sample(block, i / column_count, i % column_count) = std::complex<T>(value * scale);
    }
    if (has_nan) get_sample(block, sensor_count - 1, column_count - 1).imag(NAN);
  }
  run(call);

  const auto compute_entry = [&](int block, int i, int j) {
    const auto get = [&](int sensor, int t) {
      return std::complex<double>(get_sample(block, call.channels[sensor], t));
    };
    std::complex<double> entry = 0;
    if (is_covariance) entry = (get(i, call.channels[j]) + conj(get(j, call.channels[i]))) / 2.0;
    for (int t = 0; !is_covariance && t < snapshot_count; ++t) {
      entry += get(i, t) * conj(get(j, t)) / static_cast<double>(snapshot_count);
    }
    if (!call.corrections.empty()) {
      entry *= std::complex<double>(call.corrections[i].re, call.corrections[i].im) *
               std::complex<double>(call.corrections[j].re, -call.corrections[j].im);
    }
    return call.conjugate ? conj(entry) : entry;
  };
  for (int block = 0; block < block_count; ++block) {
    const double scale = kBlockScales[block];
    const kernels::BlockRecord& record = call.records[block];
    ASSERT_EQ(record.status, scale > 0    ? Status::ok
                             : scale == 0 ? Status::silent
                                          : Status::invalid);
    double power = 0;
    for (int i = 0; i < sensor_count; ++i)
      power += compute_entry(block, i, i).real() / sensor_count;
    if (scale > 0) {
      ASSERT_NEAR(record.mean_sensor_power / power, 1, 1e-5) << "block " << block;
    }
    const kernels::PackedHermitian<float> r{
        call.covariances.data() + block * sensor_count * sensor_count, sensor_count};
    for (int i = 0; i < sensor_count; ++i) {
      for (int j = 0; j <= i; ++j) {
        const std::complex<double> expected =
            scale > 0 ? compute_entry(block, i, j) / power : (i == j ? 1.0 : 0.0);
        ASSERT_LT(std::abs(std::complex<double>(r(i, j).re, r(i, j).im) - expected), 1e-5)
            << "block " << block << ", entry " << i << ", " << j;
      }
    }
  }
}

/// `run(call)` fills `call.covariances` and `call.records`. The sizes are on both sides of each
/// threshold at which an implementation changes its method.
void check_covariances(auto run) {
  const std::pair<int, int> sizes[] = {{2, 1},   {3, 17},  {4, 16},  {5, 4},    {6, 60},
                                       {7, 513}, {8, 1},   {8, 261}, {9, 7},    {16, 60},
                                       {17, 8},  {32, 61}, {65, 2},  {12, 600}, {128, 49}};
  for (const auto& [sensor_count, snapshot_count] : sizes) {
    for (const Layout layout : {Layout::sensor_major, Layout::time_major, Layout::reversed,
                                Layout::misaligned, Layout::covariance}) {
      if (sensor_count > 100 && layout != Layout::sensor_major) continue;
      check_covariance<float>(run, sensor_count, snapshot_count, layout);
      if (sensor_count < 20) check_covariance<double>(run, sensor_count, snapshot_count, layout);
    }
  }
}

}  // namespace sparsedoa::test
