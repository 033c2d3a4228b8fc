#include "host/io/variables.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>
#include <set>

#include "host/support/require.hpp"

namespace sparsedoa::io {
namespace {

constexpr int kMaxListedCount = 40;
/// A real array with no more values per sensor is assumed to hold positions or gains.
constexpr std::int64_t kMaxMetadataValuesPerSensor = 4;

/// Real and imaginary parts in two arrays of one layout.
class SplitStorage final : public Storage {
 public:
  SplitStorage(std::unique_ptr<Storage> real, std::unique_ptr<Storage> imaginary)
      : real_(std::move(real)), imaginary_(std::move(imaginary)) {}

  SampleView load_region(const SampleLayout& region, Axis axis, std::int64_t min_length) override {
    const SampleLayout part = region.slice_axis(kParts, 0, 1);
    SampleView view = real_->load_region(part, axis, min_length);
    const SampleView imaginary = imaginary_->load_region(part, axis, min_length);
    view.layout.shape[kParts] = 2;
    view.layout.strides[kParts] =
        std::bit_cast<std::intptr_t>(imaginary.data) - std::bit_cast<std::intptr_t>(view.data);
    return view;
  }

  std::optional<std::int64_t> count_bytes() override {
    return real_->count_bytes().transform(
        [&](std::int64_t byte_count) { return byte_count + imaginary_->count_bytes().value(); });
  }

 private:
  std::unique_ptr<Storage> real_;
  std::unique_ptr<Storage> imaginary_;
};

Variable combine_parts(const Variable& real, const Variable& imaginary) {
  const auto read_header = [real, imaginary] {
    Tensor tensor = real.read_header();
    require(!tensor.imaginary_offset && tensor == imaginary.read_header(),
            "I and Q must be real arrays of one shape, type and order, but {} is {} and {} is {}",
            real.name, tensor.to_string(), imaginary.name, imaginary.read_header().to_string());
    tensor.imaginary_offset = 0;
    return tensor;
  };
  return {real.name + "," + imaginary.name, read_header, [=]() -> StoredTensor {
            return {read_header(),
                    std::make_unique<SplitStorage>(real.open_storage().storage,
                                                   imaginary.open_storage().storage)};
          }};
}

struct Candidate {
  Variable variable;
  std::optional<Tensor> tensor{};
  bool has_valid_shape = false;

  std::string to_string() const {
    return std::format("\n  {} {}", variable.name,
                       tensor                  ? tensor->to_string()
                       : variable.is_container ? "(cell, structure or object array)"
                                               : "(not numeric)");
  }
};

Candidate inspect_variable(const Variable& variable, const InputRequest& request) {
  Candidate candidate{variable};
  try {
    candidate.tensor = variable.read_header();
    infer_layout(*candidate.tensor, *request.sensor_count, request.blocking);
    candidate.has_valid_shape = true;
  } catch (const InputError&) {
    return candidate;  // The error is reported if this variable is opened.
  }
  return candidate;
}

std::string to_lower(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

/// The candidates, with each pair such as "I" and "Q", or "y_re" and "y_im", combined into one.
std::vector<Candidate> list_candidates(const std::vector<Variable>& variables,
                                       const InputRequest& request) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kPartNames = {
      {{"i", "q"}, {"re", "im"}, {"real", "imag"}}};
  std::map<std::string, const Variable*> by_lower_name;
  for (const Variable& variable : variables) by_lower_name[to_lower(variable.name)] = &variable;

  std::vector<Candidate> candidates;
  std::set<const Variable*> parts;
  const auto try_pair = [&](const Variable* real, const std::string& imaginary_name) {
    const auto imaginary = by_lower_name.find(imaginary_name);
    if (imaginary == by_lower_name.end() || parts.contains(real)) return;
    Candidate pair = inspect_variable(combine_parts(*real, *imaginary->second), request);
    if (!pair.tensor) return;
    parts.insert({real, imaginary->second});
    candidates.push_back(std::move(pair));
  };
  for (const auto& [name, variable] : by_lower_name) {
    for (const auto& [real, imaginary] : kPartNames) {
      if (name.starts_with(real))
        try_pair(variable, std::string(name).replace(0, real.size(), imaginary));
      if (name.ends_with(real)) {
        try_pair(variable, name.substr(0, name.size() - real.size()).append(imaginary));
      }
    }
  }
  for (const Variable& variable : variables) {
    if (!parts.contains(&variable)) candidates.push_back(inspect_variable(variable, request));
  }
  return candidates;
}

/// Keeps the candidates with a valid shape, and those that may be the samples in a form that is not
/// read: the one with a valid shape could otherwise be a steering matrix.
std::vector<Candidate> select_plausible(const std::vector<Candidate>& candidates,
                                        const InputRequest& request) {
  const int sensor_count = *request.sensor_count;
  const std::int64_t max_metadata_count = kMaxMetadataValuesPerSensor * sensor_count;
  std::int64_t max_valid_count = max_metadata_count;
  std::multiset<std::vector<std::int64_t>> real_shapes;
  for (const auto& [variable, tensor, has_valid_shape] : candidates) {
    if (has_valid_shape) max_valid_count = std::max(max_valid_count, tensor->get_scalar_count());
    if (tensor && !tensor->imaginary_offset) real_shapes.insert(tensor->shape);
  }
  const auto is_sensor_axis = [&](std::int64_t length) {
    return is_valid_channel_count(length, sensor_count, request.blocking);
  };
  const auto is_plausible = [&](const Candidate& candidate) {
    if (candidate.has_valid_shape || candidate.variable.is_container) return true;
    if (!candidate.tensor) return false;
    const Tensor& tensor = *candidate.tensor;
    const std::int64_t count = tensor.get_scalar_count();
    if (tensor.imaginary_offset) return count > max_valid_count;
    const bool may_be_part = real_shapes.count(tensor.shape) > 1 && count > max_metadata_count;
    return std::ranges::any_of(tensor.shape, is_sensor_axis) &&
           (may_be_part || count > max_valid_count);
  };
  return candidates | std::views::filter(is_plausible) | std::ranges::to<std::vector>();
}

std::string format_candidates(const std::vector<Candidate>& candidates) {
  std::string text;
  for (const Candidate& candidate : candidates | std::views::take(kMaxListedCount)) {
    text += candidate.to_string();
  }
  return text;
}

}  // namespace

StoredTensor open_variable(const std::vector<Variable>& variables, const InputRequest& request) {
  require(!variables.empty(), "it holds no variables");
  if (!request.variable.empty()) {
    const auto find_variable = [&](const std::string& name) {
      const auto variable = std::ranges::find(variables, name, &Variable::name);
      if (variable != variables.end()) return *variable;
      throw_input_error("it has no variable '{}', only:{}", name,
                        format_candidates(list_candidates(variables, request)));
    };
    const std::string& name = request.variable;
    const std::size_t comma = name.find(',');
    if (comma == std::string::npos || std::ranges::contains(variables, name, &Variable::name)) {
      return find_variable(name).open_storage();
    }
    return combine_parts(find_variable(name.substr(0, comma)),
                         find_variable(name.substr(comma + 1)))
        .open_storage();
  }
  if (variables.size() == 1) return variables.front().open_storage();

  const std::vector<Candidate> candidates = list_candidates(variables, request);
  const std::vector<Candidate> plausible = select_plausible(candidates, request);
  require(!plausible.empty(),
          "no variable holds complex samples, or I/Q pairs, from {} sensors. It has:{}",
          *request.sensor_count, format_candidates(candidates));
  require(plausible.size() == 1,
          "several variables may hold the samples, so choose one with --variable NAME, or separate "
          "parts with --variable I,Q. Save cells as one array, such as cat(3, c{{:}}):{}",
          format_candidates(plausible));
  StoredTensor stored = plausible.front().variable.open_storage();
  stored.warning = std::format("the samples are the variable {} {}; --variable selects another",
                               plausible.front().variable.name, stored.tensor.to_string());
  return stored;
}

}  // namespace sparsedoa::io
