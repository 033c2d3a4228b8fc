#pragma once

#include <vector>

#include "host/plan/weights_data.hpp"
#include "kernels/network/plan.hpp"
#include "sparsedoa/array.hpp"

namespace sparsedoa {

/// Returns a table's host address. A GPU back end passes a function that uploads the table instead.
inline constexpr auto kHostTableMapper = [](const auto& table) { return table.data(); };

/// How much of the covariance the network may read.
struct LagBudget {
  /// Returns the budget of a network whose peaks only start the search.
  static LagBudget make_search_start_budget(int sensor_count, int source_count);

  std::size_t max_lag_count = 128;
  /// Merging the pairs of a lag without loss costs N⁴, so larger arrays average a few of them.
  int max_merged_sensor_count = 32;
};

/// Builds and owns what a `NetworkPlan` points to, in float or double.
template <class Real>
class NetworkTables {
 public:
  /// `grid` is in sin θ, ascending and symmetric.
  NetworkTables(const Array& array, const std::vector<double>& grid, const Weights::Data& weights,
                LagBudget budget = {});

  /// `map_table(vector)` returns the address at which kernels will find that vector's contents.
  template <class TableMapper = decltype(kHostTableMapper)>
  kernels::NetworkPlan<Real> get_plan(TableMapper map_table = kHostTableMapper) const {
    kernels::NetworkPlan<Real> plan = sizes_;
    plan.group_start = map_table(group_start_);
    plan.pairs = map_table(pairs_);
    plan.frequency = map_table(frequency_);
    plan.cosine = map_table(cosine_);
    plan.sine = map_table(sine_);
    plan.lag_pairs = map_table(lag_pairs_);
    plan.fold_start = map_table(fold_start_);
    plan.fold_terms = map_table(fold_terms_);
    plan.u = map_table(u_);
    plan.half_cell = map_table(half_cell_);
    plan.weights = map_table(weights_);
    return plan;
  }

 private:
  std::vector<double> group_pairs(const Array& array, LagBudget budget);
  std::vector<double> pair_lags(const std::vector<double>& lags);
  void build_phasor_table(const Array& array, const std::vector<double>& row_lags,
                          const std::vector<double>& grid);

  kernels::NetworkPlan<Real> sizes_{};
  std::vector<int> group_start_;
  std::vector<kernels::SensorPair> pairs_;
  std::vector<Real> frequency_;
  std::vector<Real> cosine_;
  std::vector<Real> sine_;
  std::vector<kernels::LagPair<Real>> lag_pairs_;
  std::vector<int> fold_start_;
  std::vector<kernels::FoldTerm<Real>> fold_terms_;
  std::vector<Real> u_;
  std::vector<Real> half_cell_;
  std::vector<kernels::LayerWeights<Real>> weights_;
};

}  // namespace sparsedoa
