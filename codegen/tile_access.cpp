#include "codegen/tile_access.h"

namespace redtune {
namespace {

std::string_view type_of(const Frame& frame, BufferId buffer) {
  return name_of(frame.schedule.buffers[buffer].type);
}

std::string in_shared(Frame& frame, BufferId buffer, const Expr& region) {
  return fmt::format("shared_at<{}>({})", type_of(frame, buffer), frame.module.spell(region));
}

std::string in_global(Frame& frame, BufferId buffer, const Expr& offset, const Piece& piece,
                      Within within) {
  return fmt::format("&{}[{}]", frame.module.name_of(buffer), frame.spell(offset, piece, within));
}

std::string in_flat_tile(Frame& frame, BufferId buffer, const Expr& region, const Expr& offset,
                         const Piece& piece, Within within) {
  return fmt::format("&{}[{}]", in_shared(frame, buffer, region),
                     frame.spell_in_tile(offset, piece, within));
}

/// A thread's stashed vectors are its own, so they need no barrier.
std::string in_stash(Frame& frame, ValueId id, const Access& access) {
  const Kernel& kernel = frame.kernel;
  const std::string row =
      frame.flow.varies_between_rows(id) ? counter("k", kernel.kept.unroll) : "0";
  return fmt::format("&{}[(((step * {} + {}) * {} + {}) * {} + Team::thread()) * {}]",
                     in_shared(frame, frame.schedule.values[id].buffer, frame.shared.loads.at(id)),
                     kernel.swept.unroll, counter("u", kernel.swept.unroll), kernel.kept.unroll,
                     row, kernel.threads(), access.count());
}

i64 row_vectors(const Frame& frame, ValueId load) {
  return frame.flow.varies_between_rows(load) ? frame.kernel.kept.unroll : 1;
}

void write_load(Frame& frame, ValueId id, const Piece& piece, const std::string& prefix) {
  const Value& load = frame.schedule.values[id];
  const Access access = frame.access(load.buffer, load.index[0], piece);
  const std::string pack =
      fmt::format("{}{}[{}]", prefix, frame.packs(id, piece), counter("u", piece.unroll));
  frame.module.rely_on_alignment(load.buffer, access.bytes);
  if (!access.contiguous) {
    const auto rows = frame.code.repeat('c', access.rows);
    const auto positions = frame.code.repeat('j', access.positions);
    frame.code.line("{}.load_piece({}, {});", pack, Frame::element(access),
                    in_global(frame, load.buffer, load.index[0], piece, Within::Element));
    return;
  }
  const auto region = frame.shared.loads.find(id);
  frame.code.line("{}.load({});", pack,
                  region == frame.shared.loads.end() || piece.is_edge
                      ? in_global(frame, load.buffer, load.index[0], piece, Within::Start)
                  : frame.kernel.flat_tile ? in_flat_tile(frame, load.buffer, region->second,
                                                          load.index[0], piece, Within::Start)
                                           : in_stash(frame, id, access));
}

void write_flat_copy(Frame& frame, BufferId buffer, const Expr& region, bool inward) {
  const std::string shared = in_shared(frame, buffer, region);
  const std::string global = frame.module.name_of(buffer) + " + flat_start";
  frame.module.rely_on_alignment(buffer, kVectorBytes);
  frame.code.line("{}_flat<Team::kThreads>({}, {}, flat_count);", inward ? "load" : "store",
                  inward ? shared : global, inward ? global : shared);
}

}  // namespace

std::string packs_type(const Frame& frame, ValueId load, const Piece& piece) {
  const Value& value = frame.schedule.values[load];
  const Access access = frame.access(value.buffer, value.index[0], piece);
  const std::string packs = fmt::format("Array<Pack<{}, {}, {}>, {}>", type_of(frame, value.buffer),
                                        access.count(), access.bytes, piece.unroll);
  return row_vectors(frame, load) > 1
             ? fmt::format("Array<{}, {}>", packs, row_vectors(frame, load))
             : packs;
}

void write_loads(Frame& frame, const std::vector<ValueId>& loads, const Piece& piece,
                 const std::string& prefix) {
  for (const ValueId id : loads) {
    const auto rows = frame.code.repeat('k', row_vectors(frame, id));
    const auto vectors = frame.code.repeat('u', piece.unroll);
    const auto live = frame.code.when(piece.guard());
    write_load(frame, id, piece, prefix);
  }
}

void declare_and_load(Frame& frame, const std::vector<ValueId>& loads, const Piece& piece) {
  for (const ValueId id : loads)
    frame.code.line("{} {};", packs_type(frame, id, piece), frame.packs(id, piece, false));
  write_loads(frame, loads, piece);
}

void write_stash(Frame& frame, const Piece& piece) {
  frame.module.include(Extra::Staging);
  for (const auto& [id, region] : frame.shared.loads) {
    const Value& load = frame.schedule.values[id];
    const Access access = frame.access(load.buffer, load.index[0], piece);
    const auto rows = frame.code.repeat('k', row_vectors(frame, id));
    const auto vectors = frame.code.repeat('u', piece.unroll);
    const auto live = frame.code.when(piece.guard());
    const std::string to = in_stash(frame, id, access);
    frame.code.line("stash<{}, {}>({}, {});", access.count(), access.bytes, to,
                    in_global(frame, load.buffer, load.index[0], piece, Within::Start));
  }
}

void write_flat_loads(Frame& frame) {
  const Loop& kept = frame.kernel.kept;
  const std::string length = frame.module.spell(frame.kernel.swept.extent());
  frame.module.include(Extra::Staging);
  frame.module.must_hold((kept.extent() + kept.tile()) * frame.kernel.swept.extent());
  frame.code.line("const Index flat_start = tile * {} * ({});", kept.tile(), length);
  frame.code.line("const int flat_count = {} * ({});",
                  frame.has_spare_rows()
                      ? fmt::format("minimum<Index>({0}, {1} - tile * {0})", kept.tile(),
                                    frame.module.spell(kept.extent()))
                      : std::to_string(kept.tile()),
                  length);
  for (const auto& [id, region] : frame.shared.loads)
    write_flat_copy(frame, frame.schedule.values[id].buffer, region, true);
}

void write_flat_stores(Frame& frame) {
  if (frame.shared.stores.empty()) return;
  frame.code.line("sync_block();");
  for (const auto& [buffer, region] : frame.shared.stores)
    write_flat_copy(frame, buffer, region, false);
}

VectorStore::VectorStore(Frame& frame, const Store& store, const Piece& piece)
    : frame_(frame),
      store_(store),
      piece_(piece),
      access_(frame.access(store.buffer, store.index[0], piece)),
      value_(store.value),
      name_("to_" + frame.module.name_of(store.buffer)) {
  const Value& value = frame.schedule.values[value_];
  const bool narrows = value.kind == Value::Kind::Compute && value.op == Op::Cast &&
                       is_narrow(value.type) &&
                       value.type == frame.schedule.buffers[store.buffer].type;
  if (narrows && frame.schedule.values[value.operands[0]].type == DType::F32)
    value_ = value.operands[0];
  frame.code.line("Array<{}, {}> {};", name_of(widened(value.type)), access_.count(), name_);
}

void VectorStore::collect() {
  frame_.code.line("{}[{}] = {};", name_, Frame::element(access_), frame_.use(value_, piece_));
}

void VectorStore::write(const std::string& condition) {
  const BufferId buffer = store_.buffer;
  const Expr& offset = store_.index[0];
  const auto guard = frame_.code.when(condition);
  frame_.module.rely_on_alignment(buffer, access_.bytes);
  if (!access_.contiguous) {
    const auto rows = frame_.code.repeat('c', access_.rows);
    const auto positions = frame_.code.repeat('j', access_.positions);
    frame_.code.line("store_one({}, {}[{}]);",
                     in_global(frame_, buffer, offset, piece_, Within::Element), name_,
                     Frame::element(access_));
    return;
  }
  const auto region = frame_.shared.stores.find(buffer);
  frame_.code.line(
      "store<{}>({}, {});", access_.bytes,
      region == frame_.shared.stores.end()
          ? in_global(frame_, buffer, offset, piece_, Within::Start)
          : in_flat_tile(frame_, buffer, region->second, offset, piece_, Within::Start),
      name_);
}

}  // namespace redtune
