#include "ir/domain.h"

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

bool Domain::contains(const Point& point) const {
  for (size_t i = 0; i < bucket.size(); ++i) {
    if (!bucket[i].contains(point[i]) || point[i] % multiples[i] != 0) return false;
  }
  return true;
}

}  // namespace redtune
