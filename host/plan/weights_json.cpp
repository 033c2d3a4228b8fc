// The format of docs/weights.md.
#include <algorithm>
#include <array>
#include <charconv>

#include "host/plan/weights_fields.hpp"
#include "host/support/json.hpp"
#include "host/support/require.hpp"
#include "host/support/text_file.hpp"
#include "sparsedoa/limits.hpp"

namespace sparsedoa {
namespace {

using nlohmann::json;

constexpr std::string_view kFormat = "sparsedoa-weights";
constexpr int kVersion = 1;

/// Formats a value for an error message.
std::string format_value(const json& value) {
  return value.is_structured() ? std::format("an {}", value.type_name())
                               : value.dump(-1, ' ', true).substr(0, 40);
}

/// The shortest text that reads back as `value`: 0.0001, where std::format writes 1e-04.
std::string format_number(double value) {
  std::array<char, 32> buffer{};
  return {buffer.data(),
          std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::general).ptr};
}

/// Removes each field of a JSON object as it is read, so that those remaining are the unknown ones.
class FieldReader {
 public:
  /// `path` is the prefix of field names in error messages.
  FieldReader(json object, std::string path) : object_(std::move(object)), path_(std::move(path)) {}

  bool has_field(std::string_view name) const { return object_.contains(name); }

  json extract_field(std::string_view name) {
    const auto iterator = object_.find(name);
    require(iterator != object_.end(), "{}{} is missing", path_, name);
    json value = std::move(*iterator);
    object_.erase(iterator);
    return value;
  }

  double extract_number(std::string_view name) {
    const json value = extract_field(name);
    require(value.is_number(), "{}{} must be a number, not {}", path_, name, format_value(value));
    return value.get<double>();
  }

  void reject_unknown_fields() const {
    if (!object_.empty())
      throw_input_error("{}{} is not a field of this format", path_,
                        format_value(object_.begin().key()));
  }

 private:
  json object_;
  std::string path_;
};

void validate_format(FieldReader& file) {
  require(file.has_field("format") && file.extract_field("format") == kFormat,
          "not a weights file: format must be \"{}\"", kFormat);
  const double version = file.extract_number("version");
  require(version == kVersion, "version is {}, but this program reads version {}", version,
          kVersion);
}

std::vector<double> read_geometry(const json& array) {
  if (array == "any") return {};
  require(array.is_array() && array.size() >= 2 && array.size() <= limits::kSensors,
          "array must be \"any\" or a list of 2 to {} positions", limits::kSensors);
  std::vector<double> positions;
  for (const json& position : array) {
    require(position.is_number() && position >= 0 && position <= limits::kAperture,
            "array[{}] must be from 0 to {} half wavelengths, not {}", positions.size(),
            limits::kAperture, format_value(position));
    positions.push_back(position.get<double>());
  }
  require(positions.front() == 0 && std::ranges::is_sorted(positions), "array must ascend from 0");
  return positions;
}

std::vector<int> read_exits(const json& exits) {
  require(exits.is_array(), "exits must be a list, not {}", format_value(exits));
  std::vector<int> depths;
  for (const json& depth : exits) {
    require(depth.is_number_unsigned() && depth <= limits::kLayers,
            "exits[{}] must be a number of layers, not {}", depths.size(), format_value(depth));
    depths.push_back(depth.get<int>());
  }
  return depths;
}

void read_grid(FieldReader& file, Weights::Data& weights) {
  require(file.has_field("grid") != file.has_field("grid_density"),
          "give one of grid and grid_density");
  if (file.has_field("grid_density")) {
    weights.grid_density = file.extract_number("grid_density");
    return;
  }
  const json grid = file.extract_field("grid");
  weights.grid = Grid::parse(grid.is_string() ? grid.get<std::string>() : format_value(grid));
}

void read_learned_values(FieldReader& file, Weights::Data& weights) {
  std::vector<double> values{file.extract_number(kLoadingField.name),
                             file.extract_number(kFirstGammaField.name)};
  json layers = file.extract_field("layers");
  require(layers.is_array(), "layers must be a list, not {}", format_value(layers));
  for (std::size_t m = 0; m < layers.size(); ++m) {
    require(layers[m].is_object(), "layers[{}] must be an object, not {}", m,
            format_value(layers[m]));
    FieldReader layer(std::move(layers[m]), std::format("layers[{}].", m));
    for (const WeightField& field : kLayerFields)
      values.push_back(layer.extract_number(field.name));
    layer.reject_unknown_fields();
  }
  set_learned_values(weights, values);
}

Weights read_weights(std::string_view text, std::string_view context) {
  FieldReader file(parse_json_object(text, context), "");
  try {
    validate_format(file);
    Weights::Data weights{.geometry = read_geometry(file.extract_field("array"))};
    read_grid(file, weights);
    read_learned_values(file, weights);
    if (file.has_field("exits")) weights.exits = read_exits(file.extract_field("exits"));
    if (file.has_field("provenance")) {
      const json provenance = file.extract_field("provenance");
      require(provenance.is_object(), "provenance must be an object, not {}",
              format_value(provenance));
      weights.provenance = provenance.dump();
    }
    file.reject_unknown_fields();
    return Weights(std::move(weights));
  } catch (const InputError& error) {
    throw_input_error("{}: {}", context, error.what());
  }
}

}  // namespace

Weights Weights::from_json(std::string_view text) {
  return read_weights(text, "weights");
}

Weights Weights::load(const std::filesystem::path& path) {
  return read_weights(read_text_file(path), path.string());
}

std::string Weights::to_json() const {
  // Written as text, to keep the documented order of the fields.
  std::string text = std::format("{{\n  \"format\": \"{}\",\n  \"version\": {}", kFormat, kVersion);
  const auto append_field = [&](std::string_view name, std::string_view value) {
    text += std::format(",\n  \"{}\": ", name);
    for (const char c : value) text += c == '\n' ? std::string("\n  ") : std::string(1, c);
  };
  append_field("provenance", json::parse(data_->provenance).dump(2));
  append_field("array", (data_->geometry.empty() ? json("any") : json(data_->geometry)).dump());
  if (data_->grid) {
    append_field("grid", json(data_->grid->to_string()).dump());
  } else {
    append_field("grid_density", format_number(data_->grid_density));
  }
  append_field("exits", json(data_->exits).dump());
  append_field(kLoadingField.name, format_number(data_->loading));
  append_field(kFirstGammaField.name, format_number(data_->first_gamma));
  json layers = json::array();
  for (const kernels::LayerWeights<double>& layer : data_->layers) {
    json& entry = layers.emplace_back();
    for (int i = 0; const double value : layer.get_values()) entry[kLayerFields[i++].name] = value;
  }
  append_field("layers", layers.dump(2));
  return text + "\n}\n";
}

}  // namespace sparsedoa
