#include "host/train/option_table.hpp"

#include <charconv>
#include <cmath>

#include "host/support/numbers.hpp"
#include "host/support/require.hpp"

namespace sparsedoa::training {
namespace {

using enum OptionSpec::Group;

constexpr OptionSpec kOptionSpecs[] = {
    {network, "layers", "M", "The number of layers [4]"},
    {network, "exits", "A,B", "Depths at which a block whose peaks fit may stop [none]"},
    {network, "grid", "G", "A count of points, such as 96, or a step, such as 1deg"},
    {network, "grid-density", "D", "Or points for each half wavelength of aperture [4]"},
    {network, "any-array", "", "Allow the weights on other arrays too"},
    {scenes, "snr", "LO:HI", "Decibels, of the strongest source [-8:30]"},
    {scenes, "snapshots", "LO:HI", "Snapshots per block [30:200]"},
    {scenes, "sources", "LO:HI", "Source count [1 to two thirds of what the array can identify]"},
    {scenes, "sector", "LO:HI", "Range of source angles in degrees [-75:75]"},
    {scenes, "power-spread", "DB", "How far a source may be below the strongest [15]"},
    {scenes, "unequal-share", "P", "The fraction of scenes with that spread [0.25]"},
    {scenes, "pair-gap", "LO:HI", "A close pair's gap in sine, times the aperture [0.5:1]"},
    {scenes, "pair-share", "P",
     "Of scenes with fewer sources than sensors, the fraction with a pair [0.25]"},
    {scenes, "gain-error", "DB", "The largest rms gain error [1.5]"},
    {scenes, "phase-error", "DEG", "The largest rms phase error [15]"},
    {scenes, "error-share", "P", "The fraction of scenes with those errors [0.15]"},
    {training, "preset", "P", "mixed, or paper: its protocol, with other defaults [mixed]"},
    {training, "loss", "L", "peaks, or the paper's nmse [peaks]"},
    {training, "angle-weight", "W", "In the peaks loss: angle errors against misses [0.3]"},
    {training, "examples", "N", "Examples per epoch, including validation [20480]"},
    {training, "validation-share", "P", "The fraction of examples for validation [0.2]"},
    {training, "batch", "N", "Examples in a step [128]"},
    {training, "epochs", "N", "The maximum number of epochs [20]"},
    {training, "patience", "N", "Stop after N epochs without a lower validation loss [10]"},
    {training, "rate", "R", "Adam's learning rate [0.03]"},
    {training, "seed", "S", "Random seed [1]"},
    {training, "threads", "N", "CPU threads [all cores]"}};

void parse_value(std::string_view text, std::string_view name, double& value) {
  value = parse_number(text, name);
}

void parse_value(std::string_view text, std::string_view name, int& value) {
  value = parse_integer(text, name);
}

void parse_value(std::string_view text, std::string_view name, std::uint64_t& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc{} && end == text.data() + text.size(),
          "{}: '{}' is not an integer from 0 to 2^64 - 1", name, text);
}

/// "LO:HI", or one number for both.
void parse_value(std::string_view text, std::string_view name, Range& range) {
  const std::string context = std::format("{} (a number, or LO:HI)", name);
  const std::size_t colon = text.find(':');
  range = {parse_number(text.substr(0, colon), context),
           parse_number(colon == std::string_view::npos ? text : text.substr(colon + 1), context)};
}

void parse_value(std::string_view text, std::string_view name, std::vector<int>& values) {
  for (const double value : parse_numbers(text, name)) {
    values.push_back(parse_integer(std::format("{}", value), name));
  }
}

void parse_value(std::string_view text, std::string_view /*name*/, Grid& grid) {
  grid = Grid::parse(text);
}

void parse_value(std::string_view text, std::string_view name, Loss& loss) {
  require(text == "peaks" || text == "nmse", "{} must be peaks or nmse, not '{}'", name, text);
  loss = text == "peaks" ? Loss::peaks : Loss::nmse;
}

template <class T>
void parse_value(std::string_view text, std::string_view name, std::optional<T>& value) {
  parse_value(text, name, value.emplace());
}

}  // namespace

std::span<const OptionSpec> get_option_specs() {
  return kOptionSpecs;
}

TrainOptions parse_options(const std::map<std::string, std::string>& provided_options,
                           const std::optional<Weights>& start) {
  const auto read_option = [&](const std::string& name, auto& value) {
    const auto iterator = provided_options.find(name);
    if (iterator != provided_options.end()) parse_value(iterator->second, name, value);
    return iterator != provided_options.end();
  };
  const std::string preset =
      provided_options.contains("preset") ? provided_options.at("preset") : "mixed";
  require(preset == "mixed" || preset == "paper", "preset must be mixed or paper, not '{}'",
          preset);
  TrainOptions options = preset == "paper" ? TrainOptions::paper() : TrainOptions{};

  if (int layers = 0; read_option("layers", layers)) {
    require(!start, "give layers or starting weights, which have their own depth, not both");
    options.start = Weights::untrained(layers);
  }
  options.start = start.value_or(options.start);
  if (read_option("grid-density", options.grid_density)) options.grid.reset();
  read_option("grid", options.grid);
  read_option("exits", options.exits);
  options.any_array = provided_options.contains("any-array");

  TrainingScenes& training_scenes = options.scenes;
  const auto read_mixed_option = [&](const std::string& name, auto& value) {
    require(!read_option(name, value) || !training_scenes.paper_labels,
            "{} is for mixed scenes; the preset 'paper' has its own labels", name);
  };
  read_option("snr", training_scenes.snr_db);
  read_option("snapshots", training_scenes.snapshots);
  read_mixed_option("sources", training_scenes.sources);
  read_mixed_option("sector", training_scenes.sector_deg);
  read_mixed_option("power-spread", training_scenes.power_spread_db);
  read_mixed_option("unequal-share", training_scenes.unequal_share);
  read_mixed_option("pair-gap", training_scenes.pair_gap);
  read_mixed_option("pair-share", training_scenes.pair_share);
  read_mixed_option("gain-error", training_scenes.gain_error_db);
  read_mixed_option("phase-error", training_scenes.phase_error_deg);
  read_mixed_option("error-share", training_scenes.error_share);

  read_option("loss", options.loss);
  read_option("angle-weight", options.angle_weight);
  read_option("examples", options.examples);
  read_option("validation-share", options.validation_share);
  read_option("batch", options.batch);
  read_option("epochs", options.epochs);
  read_option("patience", options.patience);
  read_option("rate", options.rate);
  read_option("seed", options.seed);
  read_option("threads", options.threads);

  const auto require_effect = [&](const std::string& name, bool has_effect,
                                  std::string_view cause) {
    require(has_effect || !provided_options.contains(name), "{} has no effect when {}", name,
            cause);
  };
  require_effect("angle-weight", options.loss == Loss::peaks, "loss is nmse");
  require_effect("pair-gap", training_scenes.pair_share != 0, "pair-share is 0");
  require_effect("power-spread", training_scenes.unequal_share != 0, "unequal-share is 0");
  require_effect("gain-error", training_scenes.error_share != 0, "error-share is 0");
  require_effect("phase-error", training_scenes.error_share != 0, "error-share is 0");
  return options;
}

}  // namespace sparsedoa::training
