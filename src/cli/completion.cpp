// An option's value is completed by its name in the help: files for FILE or PATH, and the choices in "a|b".
#include "cli/completion.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "cli/commands.h"
#include "report/typography.h"
#include "support/devices.h"

namespace warpsan::cli {
namespace {

// With no words to offer, `-o default` offers files.
constexpr std::string_view kBashScript = R"(# Completion for warpsan.
_warpsan() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  # `--model=its` arrives as three words.
  if [[ $current == = ]]; then
    current=
  elif [[ $previous == = ]]; then
    previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  fi
  if ((COMP_CWORD == 1)); then
    words='{commands} --help --version'
  elif [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " != *' -- '* ]]; then
    case "${{COMP_WORDS[1]}} $previous $current" in
{cases}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _warpsan warpsan
)";

constexpr std::string_view kZshScript = R"(#compdef warpsan
local -a subcommands=(
{commands})
if ((CURRENT == 2)); then
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{cases}esac
)";

bool takes_file(const OptionHelp& option) { return option.value == "FILE" || option.value == "PATH"; }

// Parted by blanks; empty if the value is free.
std::string choices_of(const OptionHelp& option) {
  std::vector<std::string> choices;
  if (option.value == "sm_XX") {
    for (const KnownDevice& device : kKnownDevices)
      choices.push_back(fmt::format("sm_{}", device.architecture));
  } else if (option.value.find('|') != std::string::npos) {
    // A choice in capitals stands for a free value.
    std::string words = std::regex_replace(option.value, std::regex(R"(\|[A-Z]+)"), "");
    std::ranges::replace(words, '|', ' ');
    choices.push_back(std::move(words));
  }
  return fmt::format("{}", fmt::join(choices, " "));
}

std::string bash_cases(std::string_view command, const CommandHelp& help) {
  std::string cases;
  const auto offer = [&](std::string_view pattern, std::string_view words) {
    cases += fmt::format("      '{} {}*) words='{}' ;;\n", command, pattern, words);
  };
  std::vector<std::string> names;
  for (const OptionHelp& option : help.options) {
    names.push_back(option.name);
    if (!option.value.empty()) offer(option.name + " '", choices_of(option));
  }
  offer("'*' -'", fmt::format("{}", fmt::join(names, " ")));
  offer("'", fmt::format("{}", fmt::join(help.operands, " ")));
  return cases;
}

std::string zsh_word(const std::string& text) {
  return fmt::format("'{}'", report::replace_all(text, "'", R"('\'')"));
}

// These characters part the fields of a specification.
std::string zsh_field(const std::string& text) {
  return std::regex_replace(text, std::regex(R"([\[\]:\\])"), R"(\$&)");
}

std::string zsh_specification(const OptionHelp& option) {
  const std::string description = zsh_field(option.description);
  if (option.value.empty()) return fmt::format("{}[{}]", option.name, description);
  std::string action = takes_file(option) ? "_files" : " ";
  if (const std::string choices = choices_of(option); !choices.empty()) action = fmt::format("({})", choices);
  return fmt::format("*{}=[{}]:{}:{}", option.name, description, zsh_field(option.value), action);
}

std::string zsh_case(std::string_view command, const CommandHelp& help) {
  std::vector<std::string> words{"_arguments -S"};
  for (const OptionHelp& option : help.options) words.push_back(zsh_word(zsh_specification(option)));
  words.push_back(zsh_word(
      help.operands.empty() ? "*:file:_files" : fmt::format("*:name:({})", fmt::join(help.operands, " "))));
  return fmt::format("  {})\n    {} ;;\n", command, fmt::join(words, " \\\n      "));
}

}  // namespace

std::string bash_completion() {
  std::vector<std::string_view> names;
  std::string cases;
  for (const Subcommand& command : subcommands()) {
    names.push_back(command.name);
    cases += bash_cases(command.name, command.help());
  }
  return fmt::format(kBashScript, fmt::arg("commands", fmt::format("{}", fmt::join(names, " "))),
                     fmt::arg("cases", cases));
}

std::string zsh_completion() {
  std::string commands;
  std::string cases;
  for (const Subcommand& command : subcommands()) {
    commands += fmt::format("  {}\n", zsh_word(fmt::format("{}:{}", command.name, command.summary)));
    cases += zsh_case(command.name, command.help());
  }
  return fmt::format(kZshScript, fmt::arg("commands", commands), fmt::arg("cases", cases));
}

}  // namespace warpsan::cli
