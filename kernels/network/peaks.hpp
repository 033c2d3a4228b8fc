// Peak extraction. A peak is a local maximum of γ, and its height is the sum of √γ over itself and
// its two neighbours. Its position is the mean of u + δ in a window around it, weighted by μ.
//
// Noise can split one source into two maxima. Each selected peak therefore attenuates those near
// it, and a maximum that is not selected contributes to the position of the one that is.
#pragma once

#include "kernels/covariance/records.hpp"
#include "kernels/network/plan.hpp"

namespace sparsedoa::kernels {

// Both radii are in resolution cells, each 1 / aperture in u.

/// A selected peak scales the height of another by their distance over this radius, up to 1.
inline constexpr double kPeakSuppressionRadius = 1.3;
/// The window ends at this radius, or halfway to another peak if that is nearer.
inline constexpr double kPeakWindowRadius = 1;

template <class T>
SPARSEDOA_INLINE T get_resolution_cell(const NetworkPlan<T>& plan) {
  return T(kPi) / plan.frequency[plan.first_lag_row + plan.lag_count - 1];
}

/// Returns a − b, wrapped to within half a period if the grid is periodic.
template <class T, class V>
SPARSEDOA_INLINE V compute_wrapped_offset(const NetworkPlan<T>& plan, V a, V b) {
  const T inverse_period = plan.period > 0 ? 1 / plan.period : 0;
  return a - b - V(plan.period) * nearbyint((a - b) * V(inverse_period));
}

/// Writes the height of the maximum in each pair of grid points, or 0. Two neighbours are never
/// both maxima.
template <class Team, class T, class V>
SPARSEDOA_STEP void measure_maxima(Team team, const NetworkPlan<T>& plan, const V* gamma,
                                   V* heights) {
  const int last = plan.grid_point_count - 1;
  const auto get_root = [&](int l) {
    if (l >= 0 && l <= last) return sqrt(gamma[l]);
    return plan.period > 0 ? sqrt(gamma[l < 0 ? last : 0]) : V(0);
  };
  const int chunk_size = 2 * ((plan.half_grid_size + team.size() - 1) / team.size());
  const int first = team.rank() * chunk_size;
  V previous = get_root(first - 1);
  V current = get_root(first);
  for (int l = first; l < first + chunk_size && l <= last; ++l) {
    const V next = get_root(l + 1);
    const V height = select(current > previous && current >= next, previous + current + next, V(0));
    heights[l / 2] = l % 2 == 0 ? height : heights[l / 2] + height;
    previous = current;
    current = next;
  }
  team.sync();
}

/// Writes u + δ of the `peak_count` highest peaks to `positions`, and NaN for each that is absent.
template <class Team, class T, class V>
SPARSEDOA_STEP void select_peaks(Team team, const NetworkPlan<T>& plan, Spectrum<V> spectrum,
                                 int peak_count, V* heights, V* positions) {
  const V inverse_radius(1 / (T(kPeakSuppressionRadius) * get_resolution_cell(plan)));
  V previous_position(1e9);
  for (int peak = 0; peak < peak_count; ++peak) {
    V max_height(0);
    V best_position(0);
    for (int pair = team.rank(); pair < plan.half_grid_size; pair += team.size()) {
      const int a = 2 * pair;
      const int b = min(a + 1, plan.grid_point_count - 1);
      const V position = select(spectrum.gamma[a] >= spectrum.gamma[b],
                                V(plan.u[a]) + spectrum.delta[a], V(plan.u[b]) + spectrum.delta[b]);
      heights[pair] *= min(fabs(position - previous_position) * inverse_radius, V(1));
      best_position = select(heights[pair] > max_height, position, best_position);
      max_height = max(max_height, heights[pair]);
    }
    // Of equal heights, the lowest position is selected.
    const V team_height = team.reduce_max(max_height);
    best_position =
        -team.reduce_max(select(max_height == team_height, -best_position, V(-INFINITY)));
    if (team.rank() == 0) positions[peak] = select(team_height > V(0), best_position, V(NAN));
    previous_position = select(team_height > V(0), best_position, previous_position);
  }
  team.sync();
}

/// The range of offsets from a peak within which grid points contribute to its position.
template <class V>
struct PeakWindow {
  V low;
  V high;

  template <class T>
  SPARSEDOA_INLINE PeakWindow(const NetworkPlan<T>& plan, V position, const V* positions,
                              int peak_count)
      : low(-T(kPeakWindowRadius) * get_resolution_cell(plan)), high(-low) {
    for (int other = 0; other < peak_count; ++other) {
      const V midpoint = compute_wrapped_offset(plan, positions[other], position) * V(0.5);
      low = select(midpoint < V(0), max(low, midpoint), low);
      high = select(midpoint > V(0), min(high, midpoint), high);
    }
  }
  SPARSEDOA_INLINE Mask<V> contains(V offset) const { return offset > low && offset < high; }
};

/// Calls `callback(index, u, power)` on the team's first thread for the `peak_count` highest peaks.
/// An absent peak has a power of 0. `scratch` has one value for each grid point.
template <class Team, class T, class V, class Callback>
SPARSEDOA_STEP void find_peaks(Team team, const NetworkPlan<T>& plan, Spectrum<V> spectrum,
                               int peak_count, V* scratch, Callback callback) {
  const int selected_count = min(peak_count, plan.grid_point_count / 2);
  V* const positions = scratch + plan.half_grid_size;
  measure_maxima(team, plan, spectrum.gamma, scratch);
  select_peaks(team, plan, spectrum, selected_count, scratch, positions);

  for (int peak = 0; peak < selected_count; ++peak) {
    const V position = positions[peak];
    const PeakWindow<V> window(plan, position, positions, selected_count);
    V power(team.rank() == 0 ? 1e-12 : 0);
    V moment(0);
    for (int l = team.rank(); l < plan.grid_point_count; l += team.size()) {
      const V offset = compute_wrapped_offset(plan, V(plan.u[l]) + spectrum.delta[l], position);
      const V weight =
          select(window.contains(offset) && spectrum.mean[l] > V(0), spectrum.mean[l], V(0));
      power += weight;
      moment += weight * offset;
    }
    power = team.sum(power);
    const V u = position + team.sum(moment) / power;
    // A failed inverse makes every μ NaN.
    const auto is_found = fabs(u) + fabs(spectrum.mean[0]) < V(INFINITY);
    if (team.rank() == 0) callback(peak, select(is_found, u, V(0)), select(is_found, power, V(0)));
  }
  for (int peak = selected_count; peak < peak_count && team.rank() == 0; ++peak) {
    callback(peak, V(0), V(0));
  }
  team.sync();
}

/// The destination of a pass's results.
struct NetworkOutput {
  Records records;
  float* gamma;  ///< (blocks, grid points), or null.
  float* delta;  ///< (blocks, grid points), or null.

  SPARSEDOA_INLINE NetworkOutput(const NetworkPass& pass, const Records& records,
                                 const ResultView& output)
      : records(records),
        gamma(pass.writes_spectrum ? output.gamma : nullptr),
        delta(pass.writes_spectrum ? output.delta : nullptr) {}
};

/// Writes the peaks and the spectra of the first `lane_count` lanes, which hold the blocks from
/// `first_block` on. `scratch` has one value for each grid point.
template <class Team, class V>
SPARSEDOA_STEP void store_network_output(Team team, const NetworkPlan<float>& plan, int peak_count,
                                         Spectrum<V> spectrum, V* scratch,
                                         const NetworkOutput& output, int first_block,
                                         int lane_count) {
  const auto store_array = [&](const V* values, float* destination) {
    for (int lane = 0; destination != nullptr && lane < lane_count; ++lane) {
      const std::ptrdiff_t block = first_block + lane;
      const bool is_valid = output.records.blocks[block].status == Status::ok;
      const float* const source = reinterpret_cast<const float*>(values) + lane;
      for (int l = team.rank(); l < plan.grid_point_count; l += team.size()) {
        destination[block * plan.grid_point_count + l] = is_valid ? source[l * kLanes<V>] : NAN;
      }
    }
  };
  store_array(spectrum.gamma, output.gamma);
  store_array(spectrum.delta, output.delta);
  find_peaks(team, plan, spectrum, peak_count, scratch, [&](int index, V u, V power) {
    const auto get_peak = [&](int lane) {
      return output.records.get_peaks(first_block + lane) + index;
    };
    scatter(u, lane_count, [&](int lane, float value) { get_peak(lane)->u = value; });
    scatter(power, lane_count, [&](int lane, float value) { get_peak(lane)->power = value; });
  });
}

}  // namespace sparsedoa::kernels
