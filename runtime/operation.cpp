#include "runtime/operation.h"

#include <algorithm>

#include "ir/stored/entry_json.h"
#include "support/error.h"

namespace redtune {
namespace {

/// One for each entry but the general one, so that BucketIndex gives entries' numbers.
std::vector<Bucket> buckets_of(const Table& table) {
  std::vector<Bucket> buckets;
  for (const Entry& entry : table.entries) {
    if (!entry.domain.general) buckets.push_back(entry.domain.bucket);
  }
  return buckets;
}

/// A bound on an argument's bytes, which only serves to refuse dims at which they overflow.
Expr reach_of(const Argument& argument) {
  Expr span = product(argument.shape);
  if (argument.strides != dense_strides(argument.shape)) {
    for (size_t i = 0; i < argument.shape.size(); ++i)
      span = span + argument.shape[i] * abs(argument.strides[i]);
  }
  return span * size_of(argument.type);
}

bool is_valid_throughout(const Signature& signature, const Bucket& bucket) {
  return std::ranges::all_of(
             signature.requirements,
             [&](const Requirement& r) { return bounds(r.nonnegative, bucket).low >= 0; }) &&
         std::ranges::all_of(signature.arguments, [&](const Argument& a) {
           return bounds(reach_of(a), bucket).high < kMaxI64;
         });
}

}  // namespace

Operation::Operation(Table table, Device* device)
    : table_(std::move(table)),
      device_(device),
      aliasing_(table_.signature),
      index_(buckets_of(table_), table_.signature.dims.size()) {
  for (const Entry& entry : table_.entries) {
    add_launcher(entry);
    add_lookup(entry);
  }
  table_.cubins.clear();
  add_checks();
}

void Operation::add_launcher(const Entry& entry) {
  Launcher& launcher = launchers_.emplace_back(table_.signature, entry.plan);
  if (device_ != nullptr) {
    std::unique_ptr<Binary>& binary = binaries_[entry.cubin];
    if (!binary) binary = device_->load(table_.cubins.at(entry.cubin));
    launcher.bind(*device_, *binary);
  }
  const Bucket reach =
      entry.domain.general ? Domain::tuned(table_.signature).bucket : entry.domain.bucket;
  most_workspace_ =
      std::max<size_t>(most_workspace_, bounds(entry.plan.workspace_bytes, reach).high);
}

void Operation::add_lookup(const Entry& entry) {
  const Domain& domain = entry.domain;
  const auto own = static_cast<std::uint32_t>(lookups_.size());
  const auto last_of_table = static_cast<std::uint32_t>(table_.entries.size() - 1);
  Json json = entry_to_json(table_, entry);
  json["match"] = domain.general ? "fallback" : "bucket";
  lookups_.push_back(
      {.description = descriptions_.emplace_back(json.dump()).c_str(),
       .next = last_of_table,
       .surely_valid = !domain.general && is_valid_throughout(table_.signature, domain.bucket),
       .needs_multiples = std::ranges::any_of(domain.multiples, [](i64 m) { return m > 1; }),
       .too_large = !domain.general && !launchers_[own].fits_device()});
  multiples_.insert(multiples_.end(), domain.multiples.begin(), domain.multiples.end());
  if (domain.general) return;

  // The index finds a bucket's first entry. A later one joins the end of that entry's list.
  Point corner;
  for (const Range& range : domain.bucket) corner.push_back(range.low);
  std::uint32_t last = index_.find(corner.data());
  while (lookups_.at(last).next != last_of_table) last = lookups_[last].next;
  if (last != own) lookups_[last].next = own;
}

void Operation::add_checks() {
  const Signature& signature = table_.signature;
  for (const Requirement& requirement : signature.requirements)
    requirements_.push_back(checks_.add(requirement.nonnegative));
  for (const Argument& argument : signature.arguments) {
    elements_.push_back(checks_.add(product(argument.shape)));
    misalignment_.push_back(argument.by_value ? 0 : size_of(argument.type) - 1);
    checks_.add(reach_of(argument));
  }
}

bool Operation::admits(size_t entry, const i64* dims) const {
  const size_t count = table_.signature.dims.size();
  for (size_t d = 0; d < count; ++d) {
    const i64 multiple = multiples_[entry * count + d];
    const bool power_of_two = (multiple & (multiple - 1)) == 0;
    if ((power_of_two ? dims[d] & (multiple - 1) : dims[d] % multiple) != 0) return false;
  }
  return true;
}

void Operation::check_dims(const i64* dims) const {
  const Signature& signature = table_.signature;
  for (size_t d = 0; d < signature.dims.size(); ++d) {
    if (dims[d] < 0)
      throw InputError("{}: the dim {} is {}, and must not be negative", table_.workload,
                       signature.dims[d].name, dims[d]);
  }
  const auto refuse = [&](std::string_view why) {
    throw InputError("{} at {}: {}", table_.workload,
                     signature.describe(Point(dims, dims + signature.dims.size())), why);
  };
  ExprProgram::Slots slots;
  if (!checks_.run(dims, slots)) refuse("a size overflows 64 bits");
  for (size_t i = 0; i < requirements_.size(); ++i) {
    if (slots[requirements_[i]] < 0) refuse(signature.requirements[i].otherwise);
  }
}

inline size_t Operation::first_entry(const i64* dims) const {
  const int found = index_.find(dims);
  const size_t entry = found == BucketIndex::kNone ? lookups_.size() - 1 : found;
  if (!lookups_[entry].surely_valid) check_dims(dims);
  return entry;
}

inline size_t Operation::first_serving(size_t entry, const i64* dims, void* const* args) const {
  // The general entry, which comes last, admits everything.
  while (lookups_[entry].too_large || (lookups_[entry].needs_multiples && !admits(entry, dims)) ||
         (args != nullptr && !launchers_[entry].is_aligned(args)))
    entry = lookups_[entry].next;
  return entry;
}

size_t Operation::entry_in_order(const i64* dims, void* const* args) const {
  const Signature& signature = table_.signature;
  const std::span point(dims, signature.dims.size());
  const auto refuse = [&](std::string_view why) {
    throw InputError("{}{}{} cannot keep the order of {}: {}", table_.workload,
                     point.empty() ? "" : " at ",
                     signature.describe(Point(point.begin(), point.end())), signature.order, why);
  };
  if (device_ != nullptr && (device_->target().sm_count != table_.target.sm_count ||
                             device_->target().threads_per_sm != table_.target.threads_per_sm))
    refuse("it was tuned for a GPU with other SMs; tune on this one");
  size_t entry = first_entry(dims);
  for (; !table_.entries[entry].domain.contains(point); entry = lookups_[entry].next) {
    if (entry + 1 == lookups_.size()) refuse("that lies outside the dims' ranges or multiples");
  }
  if (args != nullptr && !launchers_[entry].is_aligned(args))
    refuse("a pointer is not aligned as the job says; declare the input's \"offset\"");
  return entry;
}

size_t Operation::select(const i64* dims, void* const* args) const {
  if (dims == nullptr && !table_.signature.dims.empty())
    throw InputError("{} has dims, but none were given", table_.workload);
  if (table_.signature.is_ordered()) return entry_in_order(dims, args);
  return first_serving(first_entry(dims), dims, args);
}

const Launcher& Operation::launcher(const Call& call) const {
  size_t entry = select(call.dims, call.args);
  while (!launchers_[entry].fits(call.stream)) {
    if (entry + 1 == launchers_.size()) {
      throw WorkError(
          "{}: even the general kernel needs a cluster of {} blocks, which this partition of the "
          "GPU cannot hold; tune for a target with a smaller max_cluster",
          table_.workload,
          std::ranges::max(launchers_[entry].plan().launches, {}, &Launch::cluster).cluster);
    }
    entry = first_serving(lookups_[entry].next, call.dims, call.args);
  }
  return launchers_[entry];
}

size_t Operation::workspace_bytes(const i64* dims) const {
  if (dims == nullptr) return most_workspace_;
  if (table_.signature.is_ordered()) return launchers_[select(dims)].workspace_bytes(dims);
  const size_t first = first_entry(dims);
  size_t most = launchers_.back().workspace_bytes(dims);
  for (size_t entry = first; entry + 1 < lookups_.size(); entry = lookups_[entry].next) {
    if (admits(entry, dims)) most = std::max(most, launchers_[entry].workspace_bytes(dims));
  }
  return most;
}

void Operation::check_args(const Call& call) const {
  const std::vector<Argument>& arguments = table_.signature.arguments;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto refuse = [&](std::string_view why) {
      throw InputError("{}: the pointer to {} {}", table_.workload, arguments[i].name, why);
    };
    if ((reinterpret_cast<std::uintptr_t>(call.args[i]) & misalignment_[i]) != 0)
      refuse("is not aligned to its element type");
    if (arguments[i].in_place_of >= 0 && call.args[i] != call.args[arguments[i].in_place_of])
      refuse("must equal that of the input that it replaces");
    if (call.args[i] != nullptr) continue;
    ExprProgram::Slots slots;
    checks_.run(call.dims, slots);
    if (slots[elements_[i]] > 0) refuse("is null");
  }
}

void Operation::launch_on_copies(const Launcher& chosen, Call call) const {
  std::vector<void*> args(call.args, call.args + table_.signature.arguments.size());
  std::vector<std::shared_ptr<char>> copies;
  for (const auto& [input, bytes] : aliasing_.endangered(call, chosen)) {
    const i64 before = reinterpret_cast<i64>(args[input]) - bytes.low;
    copies.push_back(device_->snapshot(static_cast<const char*>(args[input]) - before,
                                       bytes.high - bytes.low + 1, call.stream));
    args[input] = copies.back().get() + before;
    call.overlap_previous = false;  // What comes before is now a copy, and no kernel.
  }
  call.args = args.data();
  chosen.launch(call);
}

void Operation::launch(const Call& call) const {
  if (call.args == nullptr) throw InputError("{}: the list of arguments is null", table_.workload);
  const Launcher& chosen = launcher(call);
  check_args(call);
  if (device_ != nullptr && aliasing_.is_possible(call)) {
    launch_on_copies(chosen, call);
  } else {
    chosen.launch(call);
  }
  if (counts_ != nullptr) counts_->count(call.dims);
}

}  // namespace redtune
