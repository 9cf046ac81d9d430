#include "ir/domain.h"

#include <algorithm>
#include <sstream>

#include "support/error.h"

namespace redtune {

Domain Domain::tuned(const Signature& signature) {
  Domain domain;
  for (const Dim& dim : signature.dims) {
    domain.bucket.push_back(dim.range);
    domain.multiples.push_back(dim.multiple_of);
  }
  domain.typical = signature.middle();
  return domain;
}

Domain Domain::any(const Signature& signature) {
  const size_t count = signature.dims.size();
  return {Bucket(count, Range{0, kMaxI64}), std::vector<i64>(count, 1), true, signature.middle()};
}

Domain Domain::parse(const Signature& signature, const std::string& domain,
                     const std::string& point) {
  Domain parsed = any(signature);
  parsed.general = domain == "general";
  std::istringstream ranges(domain);
  std::istringstream values(point);
  const auto after = [](std::istream& text, char mark) -> std::istream& {
    return text.ignore(std::numeric_limits<std::streamsize>::max(), mark);
  };
  for (size_t d = 0; d < signature.dims.size(); ++d) {
    after(values, '=') >> parsed.typical[d];
    if (parsed.general) continue;
    after(ranges, '=') >> parsed.bucket[d].low;
    ranges.ignore(2) >> parsed.bucket[d].high;
    if (ranges.peek() == '/') after(ranges, '/') >> parsed.multiples[d];
  }
  if (parsed.describe(signature) != domain || signature.describe(parsed.typical) != point ||
      std::ranges::any_of(parsed.multiples, [](i64 multiple) { return multiple < 1; }))
    throw InputError("\"{}\" at \"{}\" does not fit the workload's dims", domain, point);
  return parsed;
}

std::string Domain::describe(const Signature& signature) const {
  if (general) return "general";
  std::string text;
  for (size_t d = 0; d < signature.dims.size(); ++d) {
    text += fmt::format("{}{}={}..{}", d > 0 ? " " : "", signature.dims[d].name, bucket[d].low,
                        bucket[d].high);
    if (multiples[d] > 1) text += fmt::format("/{}", multiples[d]);
  }
  return text;
}

bool overlap(const Bucket& a, const Bucket& b) {
  return std::ranges::equal(a, b,
                            [](Range x, Range y) { return x.low <= y.high && y.low <= x.high; });
}

bool Domain::contains(const Point& point) const {
  for (size_t i = 0; i < bucket.size(); ++i) {
    if (!bucket[i].contains(point[i]) || point[i] % multiples[i] != 0) return false;
  }
  return true;
}

}  // namespace redtune
