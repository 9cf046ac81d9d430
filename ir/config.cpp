#include "ir/config.h"

namespace redtune {

std::string to_string(const Choice& choice) {
  const i64* number = std::get_if<i64>(&choice);
  return number != nullptr ? std::to_string(*number) : std::get<std::string>(choice);
}

std::string to_string(const Config& config) {
  std::string text;
  for (const auto& [name, choice] : config) {
    text += (text.empty() ? "" : " ") + name + "=" + to_string(choice);
  }
  return text;
}

std::string_view kernel_prefix(std::string_view decision) {
  return decision.substr(0, decision.find('.') + 1);
}

bool is_minor(std::string_view decision) { return decision.find("b.") != std::string_view::npos; }

size_t fingerprint(const Config& config) { return std::hash<std::string>()(to_string(config)); }

}  // namespace redtune
