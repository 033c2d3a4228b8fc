// What docs/api.md says may be shared between threads. `make sanitize SANITIZE=thread` checks it.
#include <gtest/gtest.h>

#include <future>
#include <sparsedoa/sparsedoa.hpp>

namespace sparsedoa {
namespace {

TEST(Threads, SeparateEstimatorsShareAnArrayWeightsAndSamples) {
  const Array array = Array::minimum_hole(6);
  const Weights weights = Weights::built_in();
  // Coherent sources take every stage of the search.
  const Scene scene{.angles_deg = {-20, 5}, .correlation = 1};
  const Simulation shared = simulate(array, scene, 70, 1);
  const auto estimate_angles = [&](const std::string& method) {
    Options options{.sources = 2, .method = method, .threads = 2};
    if (method == "net") options.weights = weights;
    Estimator estimator(array, options);
    std::vector<float> angles = estimator.estimate(shared.view()).angle_deg;
    const Result private_result = estimator.estimate(simulate(array, scene, 40, 2).view());
    angles.insert(angles.end(), private_result.angle_deg.begin(), private_result.angle_deg.end());
    return angles;
  };

  const std::vector<std::string> methods = {"net", "net", "net", "search", "music", "music"};
  std::vector<std::future<std::vector<float>>> futures;
  futures.reserve(methods.size());
  for (const std::string& method : methods) {
    futures.push_back(std::async(std::launch::async, estimate_angles, method));
  }
  for (std::size_t i = 0; i < methods.size(); ++i) {
    EXPECT_EQ(futures[i].get(), estimate_angles(methods[i])) << methods[i];
  }
}

}  // namespace
}  // namespace sparsedoa
