#include "ir/op.h"

#include <tuple>

namespace redtune {

std::strong_ordering operator<=>(const Literal& a, const Literal& b) {
  const auto bits = [](const Literal& x) {
    return std::tuple(x.whole, std::bit_cast<u64>(x.re), std::bit_cast<u64>(x.im));
  };
  return bits(a) <=> bits(b);
}

}  // namespace redtune
