#include "host/plan/network_tables.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <ranges>

#include "host/geometry/geometry.hpp"

namespace sparsedoa {
namespace {

// A layer's cost is cubic in the lag count, and off a lattice the table's row count is quadratic in
// it. Above these limits the network reads a subset of the lags; the search reads every sensor.
constexpr std::size_t kMaxRowCount = 4400;
constexpr std::size_t kThinnedLagCount = 66;  // as many as twelve sensors have

constexpr std::size_t kMaxAveragedPairCount = 6;

/// Assigns indices to distinct values, in order of appearance.
class RowIndex {
 public:
  int find_or_append(double value) {
    const auto found = rows_.lower_bound(value - kLagTolerance);
    if (found != rows_.end() && found->first <= value + kLagTolerance) return found->second;
    return append(value);
  }
  /// Adds a row, even for a value that has one.
  int append(double value) {
    values.push_back(value);
    return rows_.try_emplace(value, static_cast<int>(values.size()) - 1).first->second;
  }

  std::vector<double> values;

 private:
  std::map<double, int> rows_;
};

/// Returns `lags`, then 0, and then the other distinct sums and differences of two lags.
std::vector<double> list_row_lags(const std::vector<double>& lags) {
  RowIndex rows;
  for (const double lag : lags) rows.append(lag);
  rows.append(0);
  for (std::size_t p = 0; p < lags.size(); ++p) {
    for (std::size_t q = 0; q <= p; ++q) {
      rows.find_or_append(lags[p] - lags[q]);
      rows.find_or_append(lags[p] + lags[q]);
    }
  }
  return rows.values;
}

bool is_too_large(const std::vector<Lag>& lags, std::size_t max_lag_count) {
  if (lags.size() > max_lag_count) return true;
  if (lags.size() <= kThinnedLagCount) return false;
  return list_row_lags({std::from_range, lags | std::views::transform(&Lag::length)}).size() >
         kMaxRowCount;
}

/// Merging takes two inversions of its own, so where few lags repeat each pair keeps its entry.
std::vector<Lag> separate_repeated_lags(const std::vector<Lag>& lags, std::size_t max_lag_count) {
  std::vector<Lag> separate;
  for (const Lag& lag : lags) {
    for (const Lag::Pair pair : lag.pairs) separate.push_back({lag.length, {pair}});
  }
  return separate.size() <= std::min(lags.size() * 5 / 4, max_lag_count) ? separate : lags;
}

/// Golden-ratio steps spread `count` lags over all lengths, with no period that could alias.
std::vector<Lag> thin_lags(const std::vector<Lag>& lags, std::size_t count) {
  std::map<std::size_t, Lag> kept;
  for (int step = 0; kept.size() < count; ++step) {
    const double unit_offset = std::fmod(step * 0.6180339887, 1);
    const auto index = static_cast<std::size_t>(unit_offset * static_cast<double>(lags.size()));
    kept.insert({index, lags[index]});
  }
  std::vector<Lag> thinned;
  thinned.reserve(kept.size());
  for (const auto& [index, lag] : kept) thinned.push_back(lag);
  return thinned;
}

}  // namespace

// With fewer lags than these, the searches after wrong peaks cost more than the layer saves.
LagBudget LagBudget::make_search_start_budget(int sensor_count, int source_count) {
  const std::size_t lag_count = std::max({28, 3 * sensor_count, 8 * source_count});
  return {.max_lag_count = std::min(lag_count, LagBudget{}.max_lag_count),
          .max_merged_sensor_count = 16};
}

template <class Real>
NetworkTables<Real>::NetworkTables(const Array& array, const std::vector<double>& grid,
                                   const Weights::Data& weights, LagBudget budget) {
  sizes_.sensor_count = array.size();
  build_phasor_table(array, pair_lags(group_pairs(array, budget)), grid);

  for (const kernels::LayerWeights<double>& layer : weights.layers) {
    weights_.push_back(layer.template cast<Real>());
  }
  sizes_.layer_count = static_cast<int>(weights_.size());
  sizes_.first_gamma = static_cast<Real>(weights.first_gamma);
  // R's largest eigenvalue grows with N, so ε does too, which bounds the condition of W.
  sizes_.loading = static_cast<Real>(weights.loading * std::max(1.0, array.size() / 6.0));
  sizes_.jitter = static_cast<Real>(1e-5);
}

/// Returns the lags.
template <class Real>
std::vector<double> NetworkTables<Real>::group_pairs(const Array& array, LagBudget budget) {
  std::vector<double> positions = array.half_wavelengths();
  std::ranges::sort(positions);
  const std::size_t thinned_lag_count = std::min(budget.max_lag_count, kThinnedLagCount);
  std::vector<Lag> lags = separate_repeated_lags(find_distinct_lags(positions), thinned_lag_count);
  const bool is_thinned = is_too_large(lags, budget.max_lag_count);
  const bool is_averaged = is_thinned || array.size() > budget.max_merged_sensor_count;
  if (is_thinned) lags = thin_lags(lags, thinned_lag_count);

  std::vector<double> lengths;
  group_start_ = {0};
  const auto end_group = [&] { group_start_.push_back(static_cast<int>(pairs_.size())); };
  for (const Lag& lag : lags) {
    lengths.push_back(lag.length);
    const std::size_t pair_count =
        is_averaged ? std::min(lag.pairs.size(), kMaxAveragedPairCount) : lag.pairs.size();
    for (std::size_t n = 0; n < pair_count; ++n) {  // evenly spread, and staggered from lag to lag
      const Lag::Pair pair =
          lag.pairs[(n * lag.pairs.size() / pair_count + (is_averaged ? 7 * lengths.size() : 0)) %
                    lag.pairs.size()];
      pairs_.push_back({pair.far, pair.near});
    }
    end_group();
  }
  const bool is_merged = !is_averaged && pairs_.size() > lags.size();
  for (int i = 0; is_merged && i < array.size(); ++i) {
    pairs_.push_back({i, i});
    end_group();
  }
  sizes_.lag_count = static_cast<int>(lags.size());
  sizes_.group_count = static_cast<int>(group_start_.size()) - 1;
  return lengths;
}

/// Returns k for each of the table's rows.
template <class Real>
std::vector<double> NetworkTables<Real>::pair_lags(const std::vector<double>& lags) {
  // Descending, so that the rows with the fewest terms come first.
  std::vector<double> other_rows = list_row_lags(lags);
  other_rows.erase(other_rows.begin(), other_rows.begin() + std::ssize(lags) + 1);
  std::ranges::sort(other_rows, std::greater{});
  RowIndex rows;
  for (const double k : other_rows) rows.append(k);
  for (const double k : lags) rows.append(k);
  rows.append(0);
  sizes_.first_lag_row = static_cast<int>(other_rows.size());
  sizes_.row_count = static_cast<int>(rows.values.size());

  std::vector<std::vector<kernels::FoldTerm<Real>>> row_terms(rows.values.size());
  for (int p = 0; p < sizes_.lag_count; ++p) {
    for (int q = 0; q <= p; ++q) {
      const kernels::BlockIndex block(p, q);
      const auto product = static_cast<Real>(kernels::square(kernels::kPi) * lags[p] * lags[q]);
      const kernels::LagPair<Real>& pair =
          lag_pairs_.emplace_back(block, rows.find_or_append(lags[p] - lags[q]),
                                  rows.find_or_append(lags[p] + lags[q]), product);
      const Real factor = p == q ? 0.5 : 1;
      row_terms.at(pair.difference_row).push_back({block, factor, factor, product});
      row_terms.at(pair.sum_row).push_back({block, factor, -factor, -product});
    }
  }
  fold_start_ = {0};
  for (const auto& terms : row_terms) {
    fold_terms_.append_range(terms);
    fold_start_.push_back(static_cast<int>(fold_terms_.size()));
  }
  return rows.values;
}

template <class Real>
void NetworkTables<Real>::build_phasor_table(const Array& array,
                                             const std::vector<double>& row_lags,
                                             const std::vector<double>& grid) {
  const int grid_point_count = static_cast<int>(grid.size());
  sizes_.grid_point_count = grid_point_count;
  sizes_.half_grid_size = (grid_point_count + 1) / 2;
  sizes_.period = static_cast<Real>(array.alias_period());
  for (int l = 0; l < grid_point_count; ++l) {
    const int previous = std::max(l - 1, 0);
    const int next = std::min(l + 1, grid_point_count - 1);
    u_.push_back(static_cast<Real>(grid[l]));
    half_cell_.push_back(
        static_cast<Real>((grid[next] - grid[previous]) / (2 * (next - previous))));
  }
  cosine_.reserve(row_lags.size() * sizes_.half_grid_size);
  sine_.reserve(row_lags.size() * sizes_.half_grid_size);
  for (const double k : row_lags) {
    frequency_.push_back(static_cast<Real>(kernels::kPi * k));
    for (int l = grid_point_count - sizes_.half_grid_size; l < grid_point_count; ++l) {
      const std::complex<double> response = compute_steering_element(k, grid[l]);
      cosine_.push_back(static_cast<Real>(response.real()));
      sine_.push_back(static_cast<Real>(-response.imag()));
    }
  }
}

template class NetworkTables<float>;
template class NetworkTables<double>;

}  // namespace sparsedoa
