#include "tests/fuzz/parsers.h"

#include <algorithm>
#include <sstream>

#include "codegen/generate.h"
#include "database/bundle.h"
#include "database/json_table.h"
#include "frontend/job.h"
#include "frontend/npy.h"
#include "rules/space.h"
#include "runtime/operation.h"
#include "support/file.h"
#include "support/hash.h"

namespace redtune::test {
namespace {

using Texts = std::vector<std::string>;

std::string fixture(const std::string& name) {
  return read_file(REDTUNE_SOURCE_DIR "/tests/fixtures/version1/" + name);
}

/// What is accepted must get as far as code and a launch plan.
void schedule(const Json& inputs, std::string_view program) {
  static const Target kGpu = find_target("h100");
  const Json definition = {{"dims", {{"M", {1, 300}}, {"N", {0, 70}}}},
                           {"inputs", inputs},
                           {"program", program},
                           {"outputs", "y"}};
  const Workload workload =
      parse_workload("w", definition.dump(-1, ' ', false, Json::error_handler_t::replace));
  const Signature& signature = workload.signature;
  for (const Domain& domain : {Domain::tuned(signature), Domain::any(signature)})
    Launcher(signature, generate(Space(workload, kGpu, domain).usual().schedule).plan);
}

void read_expression(std::string_view program) {
  schedule(
      {{"x", "f32[M, N]"}, {"h", "bf16[4, 6]"}, {"i", "i32[M, 1]"}, {"z", "c64[6]"}, {"s", "f64"}},
      program);
}

Texts expression_samples() {
  return {"e = exp(x - max(x, axis=-1, keepdims=True)); y = e / sum(e, axis=1)[:, None]",
          "y = bf16(h * rsqrt(torch.var(h, dim=(0, 1), correction=0) + 1e-6) * s)  # norm",
          "y = logsumexp(x, 1) - take_along_axis(x, i, axis=1)[..., 0]",
          "y = argmin(reshape(h.T, (-1, 2))[1:-1:2, ::-1], axis=0) + arange(2) * M",
          "n = (M + 3) // 4 % N; y = np.where(arange(0, N, 1) < n ** 2, x, -inf).mean(axis=0)",
          "y = norm(z * conj(z + 2j), ord=3) + std(abs(z.real), ddof=1)",
          "y = any(~(i8(h) >= 0x10) & isnan(h) | (h != nan), axis=0)",
          "y = prod(clip(transpose(x, (1, 0)), 0, x.shape[0]).reshape(N * M)[:N])"};
}

/// The first line is an input's type, and any further lines are its strides.
void read_type(std::string_view text) {
  std::istringstream lines{std::string(text)};
  Json input = Json::object();
  for (std::string line; std::getline(lines, line);) {
    if (input.empty())
      input["type"] = line;
    else
      input["strides"].push_back(line);
  }
  schedule({{"x", input}}, "y = sum(x)");
}

Texts type_samples() {
  return {"f32",
          "torch.bfloat16[M, 4096]",
          "I8[2**20, (N + 1) // 2, 3]",
          "c64[maximum(M - 4, 0), N * N]",
          "half[M, N]\nN + 8\n1",
          "bool[4, 0x10, M]\n0\n-1\n16 * (M % 3)"};
}

void read_npy(std::string_view file) {
  const Array array = decode_npy(file);
  const Array again = decode_npy(encode_npy(array));
  ensure(again.type == array.type && again.shape == array.shape && again.bytes == array.bytes,
         "an array changed on its way through a file");
}

Texts npy_samples() {
  const std::string header = "{'descr': '>c8', 'fortran_order': True, 'shape': (2, 1, 2), }\n";
  const std::string start = {'\2', 0, static_cast<char>(header.size()), 0, 0, 0};
  return {encode_npy({DType::I16, {1, 3}, "abcdef"}), encode_npy({DType::F64, {}, "12345678"}),
          encode_npy({DType::Bool, {0}, ""}), "\x93NUMPY" + start + header + std::string(32, 'a')};
}

/// Opens the table as an application would, and looks up a shape of each entry.
void look_up(const Table& table) {
  const Operation operation(table, nullptr);
  operation.workspace_bytes(nullptr);
  const std::vector<void*> pointers(table.signature.arguments.size());
  for (const Entry& entry : table.entries) {
    const i64* dims = entry.domain.typical.data();
    operation.launcher({dims, pointers.data()}).workspace_bytes(dims);
    operation.workspace_bytes(dims);
  }
}

/// A changed file never gets past its checksum, so the bytes may also be a bundle's body, or the
/// text of its tables. They then get the checksum that they need.
void read_bundle(std::string_view bytes) {
  std::string file(bytes);
  if (bytes.starts_with('[')) {
    file.clear();
    nlohmann::json::to_cbor({{"tables", bytes}, {"cubins", {{"c", nlohmann::json::binary({1})}}}},
                            file);
  }
  if (!bytes.starts_with('r'))
    file = fmt::format("redtune-bundle 1 {}\n{}", stable_hash(file), file);
  for (const Table& table : decode_bundle(file)) look_up(table);
}

Texts bundle_samples() {
  Texts samples;
  for (Table& table : decode_bundle(fixture("kernels.bundle"))) {
    table.entries.erase(table.entries.begin(), table.entries.end() - 2);
    for (Entry& entry : table.entries) entry.cubin = "c";
    table.cubins = {{"c", "code"}};
    const std::string file = encode_bundle({table});
    samples.insert(samples.end(),
                   {file, file.substr(file.find('\n') + 1), Json::array({table}).dump()});
  }
  return samples;
}

/// All that `import` does, short of compiling.
void read_table(std::string_view text) {
  for (Table& table : decode_json_table(parse_json(text), parse_workload)) {
    const Workload workload = parse_workload(table.workload, table.definition);
    for (Entry& entry : table.entries) {
      const std::optional<Candidate> candidate =
          Space(workload, table.target, entry.domain).try_build(exactly(entry.config));
      if (!candidate) throw InputError("the rules refuse {}", to_string(entry.config));
      entry.plan = generate(candidate->schedule).plan;
    }
    look_up(Json(table).get<Table>());
  }
}

Texts table_samples() {
  Texts samples = {fixture("table.json")};
  for (const Table& table : decode_bundle(fixture("kernels.bundle")))
    samples.push_back(encode_json_table({table}));
  return samples;
}

}  // namespace

const std::vector<Parser>& parsers() {
  static const std::vector<Parser> kParsers = {{"expression", read_expression, expression_samples},
                                               {"type", read_type, type_samples},
                                               {"npy", read_npy, npy_samples},
                                               {"bundle", read_bundle, bundle_samples},
                                               {"table", read_table, table_samples}};
  return kParsers;
}

const Parser& parser_named(std::string_view name) {
  const auto found = std::ranges::find(parsers(), name, &Parser::name);
  if (found == parsers().end()) throw InputError("no parser is named \"{}\"", name);
  return *found;
}

bool accepts(const Parser& parser, std::string_view bytes) {
  try {
    parser.read(bytes);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace redtune::test
