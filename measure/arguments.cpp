#include "measure/arguments.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

namespace redtune {
namespace {

constexpr i64 kBoundary = 256;

void convert(DType from_type, const char* from, i64 i, DType to_type, char* to, i64 j) {
  const int size = size_of(to_type);
  if (from_type == to_type)
    std::copy_n(from + i * size, size, to + j * size);
  else
    reference::write_element(to_type, to, j, reference::read_element(from_type, from, i));
}

std::string drawn_offsets(i64 count, i64 first, i64 last, double skew, u64 seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  std::vector<double> ends(count);
  for (i64 j = 1; j < count; ++j) ends[j] = ends[j - 1] + std::exp(skew * normal(random));
  std::vector<i64> offsets(count, first);
  for (i64 j = 1; j < count; ++j)
    offsets[j] += std::llround(ends[j] / ends.back() * static_cast<double>(last - first));
  return {reinterpret_cast<const char*>(offsets.data()), offsets.size() * sizeof(i64)};
}

}  // namespace

reference::Axes axes_of(const std::vector<i64>& shape) {
  reference::Axes axes{.end = static_cast<int>(shape.size())};
  std::ranges::copy(shape, axes.extents);
  return axes;
}

i64 element_count(const std::vector<i64>& shape) {
  return product(Shape(shape.begin(), shape.end())).constant_term();
}

Arguments::Arguments(Device& device, const Signature& signature, const Point& point, i64 shift)
    : device_(device), signature_(signature), point_(point) {
  for (const Argument& argument : signature.arguments) {
    const i64 size = size_of(argument.type);
    const Range span = span_at(argument, point);
    Slot slot{nullptr, ((Expr(span.high) - span.low + 1) * size).constant_term(), -span.low};
    if (argument.in_place_of >= 0) {
      slot = slots_[argument.in_place_of];
    } else if (argument.by_value) {
      const auto scalar = std::make_shared<reference::Number>();
      slot.memory = {scalar, reinterpret_cast<char*>(scalar.get())};
    } else {
      slot.memory = device.allocate(
          slot.bytes, (argument.offset % kBoundary + shift + span.low) * size & (kBoundary - 1));
    }
    pointers_.push_back(slot.memory.get() + slot.start * size);
    slots_.push_back(std::move(slot));
  }
}

reference::View Arguments::view(size_t i) const {
  reference::View view{.data = pointers_[i], .type = signature_.arguments[i].type};
  std::ranges::copy(evaluate(signature_.arguments[i].strides, point_), view.strides);
  return view;
}

void Arguments::generate(TaskRunner& tasks, reference::Data pattern, u64 seed) {
  for (size_t i = 0; i < signature_.input_count(); ++i) {
    const Argument& input = signature_.arguments[i];
    if (const std::optional<OffsetData>& offsets = input.offsets) {
      // One set of data leaves places in no run, at both ends.
      const i64 last = evaluate(offsets->last, point_);
      const i64 margin = pattern == reference::Data::Integers ? (last + 12) / 16 : 0;
      write(i, DType::I64,
            drawn_offsets(evaluate(input.shape[0], point_), margin, last - margin, offsets->skew,
                          seed * kMaxArguments + i));
      continue;
    }
    // A scalar is most often an epsilon or a scale, and a negative one would make every result NaN.
    const auto [low, high] = input.values.value_or(std::pair(1.0, 2.0));
    const reference::FillTask task{slots_[i].memory.get(),
                                   input.type,
                                   pattern,
                                   seed * kMaxArguments + i,
                                   slots_[i].bytes / size_of(input.type),
                                   input.values || input.by_value,
                                   low,
                                   high};
    if (input.by_value)
      task(0);
    else
      tasks.run(task, task.count);
  }
}

void Arguments::copy_inputs_from(const Arguments& other, bool in_place_only) {
  for (int i = 0; std::cmp_less(i, signature_.input_count()); ++i) {
    if (in_place_only && !signature_.is_replaced(i)) continue;
    if (signature_.arguments[i].by_value)
      std::copy_n(other.slots_[i].memory.get(), slots_[i].bytes, slots_[i].memory.get());
    else
      device_.copy(slots_[i].memory.get(), other.slots_[i].memory.get(), slots_[i].bytes);
  }
}

void Arguments::poison_outputs(unsigned char byte) {
  for (size_t i = signature_.input_count(); i < slots_.size(); ++i) {
    if (signature_.arguments[i].in_place_of < 0)
      device_.fill(slots_[i].memory.get(), byte, slots_[i].bytes);
  }
}

template <class Visit>
void Arguments::for_each_element(size_t i, Visit visit) const {
  const std::vector<i64> shape = evaluate(signature_.arguments[i].shape, point_);
  const reference::Axes axes = axes_of(shape);
  const reference::View layout = view(i);
  for (i64 flat = 0, count = element_count(shape); flat < count; ++flat)
    visit(flat, slots_[i].start + axes.offset(layout, flat));
}

void Arguments::write(size_t i, DType type, const std::string& elements) {
  const Argument& argument = signature_.arguments[i];
  std::string image(slots_[i].bytes, '\xFF');
  for_each_element(i, [&](i64 flat, i64 offset) {
    convert(type, elements.data(), flat, argument.type, image.data(), offset);
  });
  if (argument.by_value)
    std::ranges::copy(image, slots_[i].memory.get());
  else
    device_.copy(slots_[i].memory.get(), image.data(), slots_[i].bytes);
  device_.synchronize();
}

std::string Arguments::read(size_t i, DType type) const {
  const Argument& argument = signature_.arguments[i];
  std::string image(slots_[i].bytes, '\0');
  if (argument.by_value)
    std::copy_n(slots_[i].memory.get(), image.size(), image.data());
  else
    device_.copy(image.data(), slots_[i].memory.get(), slots_[i].bytes);
  device_.synchronize();
  std::string elements(element_count(evaluate(argument.shape, point_)) * size_of(type), '\0');
  for_each_element(i, [&](i64 flat, i64 offset) {
    convert(argument.type, image.data(), offset, type, elements.data(), flat);
  });
  return elements;
}

}  // namespace redtune
