#include <algorithm>

#include "host/plan/weights_fields.hpp"
#include "host/support/require.hpp"
#include "sparsedoa/limits.hpp"

namespace sparsedoa {
namespace {

constexpr std::string_view kBuiltInJson =
#include "built_in_weights.inc"
    ;

void validate_layer_count(std::int64_t layers) {
  require(layers >= 1 && layers <= limits::kLayers,
          "the number of layers must be from 1 to {}, not {}", limits::kLayers, layers);
}

Weights repeat_layer(const kernels::LayerWeights<double>& layer, int layers,
                     std::string provenance) {
  validate_layer_count(layers);
  return Weights({.layers = std::vector(layers, layer), .provenance = std::move(provenance)});
}

}  // namespace

Weights::Weights(Data data) : data_(std::make_shared<const Data>(std::move(data))) {
  validate_layer_count(std::ssize(data_->layers));
  require(data_->grid_density >= 1 && data_->grid_density <= 64,
          "grid_density must be from 1 to 64, not {}", data_->grid_density);
  require(std::ssize(data_->exits) <= Data::kMaxExitCount,
          "exits has {} entries, above the limit of {}", data_->exits.size(), Data::kMaxExitCount);
  for (int previous = 0; const int depth : data_->exits) {
    require(std::exchange(previous, depth) < depth && depth < layers(),
            "exits must ascend from 1 and stay below the {} layers, which {} does not", layers(),
            depth);
  }
  const std::vector<double> values = get_learned_values(*data_);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const WeightField& field = get_weight_field(i);
    if (values[i] >= field.low && values[i] <= field.high) continue;
    const std::string prefix =
        i < kSharedValueCount
            ? ""
            : std::format("layers[{}].", (i - kSharedValueCount) / kLayerFields.size());
    throw_input_error("{}{} must be from {} to {}, not {}", prefix, field.name, field.low,
                      field.high, values[i]);
  }
}

Weights Weights::built_in() {
  static const Weights weights = from_json(kBuiltInJson);
  return weights;
}

Weights Weights::untrained(int layers) {
  return repeat_layer({}, layers, R"({"note":"untrained: the hand-derived layer"})");
}

Weights Weights::expectation_maximisation(int layers) {
  return repeat_layer({.em_share = 1}, layers, R"({"note":"untrained: one EM step a layer"})");
}

int Weights::layers() const {
  return static_cast<int>(data_->layers.size());
}

std::vector<double> get_learned_values(const Weights::Data& weights) {
  std::vector<double> values{weights.loading, weights.first_gamma};
  for (const kernels::LayerWeights<double>& layer : weights.layers) {
    std::ranges::copy(layer.get_values(), std::back_inserter(values));
  }
  return values;
}

void set_learned_values(Weights::Data& weights, const std::vector<double>& values) {
  weights.loading = values[0];
  weights.first_gamma = values[1];
  weights.layers.clear();
  for (std::size_t first = kSharedValueCount; first < values.size(); first += kLayerFields.size()) {
    weights.layers.push_back(
        kernels::LayerWeights<double>::generate([&](int i) { return values[first + i]; }));
  }
}

const WeightField& get_weight_field(std::size_t index) {
  if (index < kSharedValueCount) return index == 0 ? kLoadingField : kFirstGammaField;
  return kLayerFields[(index - kSharedValueCount) % kLayerFields.size()];
}

}  // namespace sparsedoa
