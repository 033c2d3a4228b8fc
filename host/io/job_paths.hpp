#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

namespace sparsedoa::io {

/// The files that one job reads and writes. Adding one throws `InputError` if an output is an input
/// or another output, under any name. "-" is standard input or standard output.
class JobPaths {
 public:
  void add_input(const std::filesystem::path& path);
  /// `option` names the output in the error message.
  void add_output(const std::filesystem::path& path, const std::string& option);

 private:
  // Both are indexed by file identity.
  std::set<std::string> inputs_;
  std::map<std::string, std::string> output_descriptions_;
};

}  // namespace sparsedoa::io
