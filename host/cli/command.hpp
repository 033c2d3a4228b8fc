// A subcommand is a table of options and a function. Only parser.cpp uses the parsing library.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sparsedoa::cli {

struct Option {
  std::string name;   ///< "--snr", "-o,--output", or "INPUT" for positional arguments.
  std::string value;  ///< The placeholder for its value in the help. Empty for a flag.
  std::string help;
};

struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};

/// The command line, by each option's last name. A value that does not parse is an `InputError`
/// that names the option.
class Arguments {
 public:
  using Values = std::map<std::string, std::vector<std::string>, std::less<>>;
  /// `values` has an entry for every option of the command, which is empty if it was not given.
  Arguments(Values values, std::string command_line);

  bool has_option(std::string_view name) const { return !get_tokens(name).empty(); }
  const std::vector<std::string>& get_tokens(std::string_view name) const;
  /// Throws `InputError` if the option is absent.
  const std::string& get_required(std::string_view name) const;

  std::optional<std::string> get_text(std::string_view name) const;
  std::optional<double> get_number(std::string_view name) const;
  std::optional<int> get_integer(std::string_view name) const;
  /// A non-negative 64-bit integer, which may be written as "1e10".
  std::optional<std::int64_t> get_count(std::string_view name) const;

  /// The whole call, quoted for a shell.
  const std::string& get_command_line() const { return command_line_; }

 private:
  Values values_;
  std::string command_line_;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<OptionGroup> groups;
  std::string examples;  ///< The end of the help.
  /// Throws `InputError` for exit status 2, and any other exception for 1.
  std::function<void(const Arguments&)> run;
};

/// Runs the command that the arguments name, or prints the help that they request.
void dispatch_command(const std::vector<Command>& commands, int argc, const char* const* argv);

/// Prints a line to standard error, after the program's name.
void print_message(std::string_view message);

}  // namespace sparsedoa::cli
