#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace [[gnu::visibility("default")]] sparsedoa {

/// The learned values of an unfolded network. Immutable, cheap to copy and safe to share.
class Weights {
 public:
  struct Data;
  explicit Weights(Data data);

  /// The default, which is valid for any array.
  static Weights built_in();
  /// The analytically derived layer that training starts from.
  static Weights untrained(int layers);
  /// Layers whose update of γ is exactly one EM step of Algorithm 1.
  static Weights expectation_maximisation(int layers);

  /// Throws `InputError`, naming the invalid field.
  static Weights from_json(std::string_view text);
  static Weights load(const std::filesystem::path& path);
  std::string to_json() const;

  int layers() const;
  const Data& data() const { return *data_; }

 private:
  std::shared_ptr<const Data> data_;
};

}  // namespace sparsedoa
