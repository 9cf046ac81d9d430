// What calls mean and refuse. tests/python/test_front_end.py compares their values.
#include "frontend/functions/tables.h"
#include "frontend/job.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

constexpr const char* kOperands =
    "x: f32[4, 6]; h: bf16[M, 6]; i: i64[3]; u: u32[6]; m: bool[4, 6]";

Signature signature_with(const std::string& program, const std::string& more = "") {
  return workload(kOperands, program, R"("dims": {"M": [1, 9]})" + more).signature;
}

std::string result_of(const std::string& program) {
  const Signature signature = signature_with(program);
  return signature.describe(signature.arguments.back().type, signature.arguments.back().shape);
}

std::string objection_to(const std::string& program, const std::string& more = "") {
  return input_error([&] { signature_with(program, more); });
}

TEST(Functions, GiveTheirTypesAndShapes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"y = u + i32(u)", "i64[6]"},
      {"y = u16(u) ^ u8(u)", "u16[6]"},
      {"y = m << m", "i8[4, 6]"},
      {"y = bitcast(h, i16)", "i16[M, 6]"},
      {"y = bitcast(h, u32)", "u32[M, 6]"},
      {"y = f4e2m1x2(h)", "u8[M, 3]"},
      {"y = (h.float() * 2).type_as(F.silu(h).sum(0)[1:])", "bf16[M, 6]"},
      {"y = h.to(h.float()[0].dtype)", "f32[M, 6]"},
      {"y = x.to((h * x[0, 0]).dtype)", "bf16[4, 6]"},
      {"y = u ^ (1 ^ 2 << 3)", "u32[6]"},
      {"y = concatenate([bf16(h), bf16(x)])", "bf16[M + 4, 6]"},
      {"y = concatenate([bf16(h), f16(x)])", "f32[M + 4, 6]"},
      {"y = pad(f16(h), 1)", "f16[M + 2, 8]"},
      {"y = h[:, i, None]", "f32[M, 3, 1]"},
      {"rows, _ = h.shape; _, y = h.max(dim=1); y = y[: 1 << 2] + rows", "i64[min(M, 4)]"},
      {"a, b = 1, 2; a, b = b, a; y = x[a:]", "f32[2, 6]"}};
  for (const auto& [program, type] : cases) EXPECT_EQ(result_of(program), type) << program;
}

TEST(Functions, ADimMustFitTheTypeThatItIsComparedIn) {
  const Signature compares = signature_with("y = u8(u) < M");
  EXPECT_EQ(compares.broken_at({255}), nullptr);
  EXPECT_NE(compares.broken_at({256}), nullptr);
  EXPECT_EQ(signature_with("y = u8(u) + M").broken_at({256}), nullptr);
}

TEST(Functions, SayWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"y = x ^ 2", "a power is written `**`"},
      {"y = x @ x.T", "no matrix products"},
      {"y, _ = sort(x)", "\"sort\" is not supported"},
      {"y = x.cummax(0)", "\"cummax\" is not supported"},
      {"y, _ = topk(x, 0)", "k must be from 1 to 2048, not 0"},
      {"y, _ = topk(x, 2000)", "topk cannot take 2000 elements"},
      {"y = sum(x, offsets=arange(3))", "offsets need one axis"},
      {"y = sum(x, 0, offsets=x[0])", "offsets must be a vector of integers"},
      {"y = F.cross_entropy(x[:3], i, x[0])", "at most 2 arguments"},
      {"y = x.astype('i8')", "counts bytes"},
      {"y = F.nll_loss(x, i)", "one class number for each row"},
      {"y = F.cross_entropy(x, x)", "cross_entropy: target must hold class numbers"},
      {"y = F.group_norm(x, 4)", "the groups must divide the channels"},
      {"y = F.one_hot(i, -1)", "give num_classes"},
      {"y = np.tril(u)", "tril: it needs two axes"},
      {"y = torch.addcdiv(x, 0.5, x, x)", "at most 3 arguments without a name"},
      {"y = F.relu(x, inplace=True)", "no argument \"inplace\""},
      {"y = math.remainder(5, 3)", "rounds the quotient to nearest"},
      {"y = i.repeat([3])", ".repeat() differ"},
      {"y = x; y += 1", "write `y = y + z`"},
      {"y = torch.embedding(x, i)", "in this spelling"},
      {"y = x.nansum(())", "empty dim"},
      {"y = x.mul_(2)", "drop the `_`"},
      {"y = x[m]", "depends on data"},
      {"y = x[None][0, :, i]", "order the axes differently"},
      {"y = x.repeat(2, 1)", ".repeat() differ"},
      {"y = h.squeeze()", "whether M is 1"},
      {"y = x.gather(1, i[:, None] + zeros((5, 1, 1), i64))", "do not match"},
      {"y = concatenate([x, x.T])", "cannot join f32[4, 6] with f32[6, 4] along axis 0"},
      {"y = concatenate(x)", "takes a list"},
      {"y = pad(x, -1)", "negative"},
      {"y = pad(x, 1, 'reflect')", "'reflect' is not supported"},
      {"y = pad(x, ((1, 1),) + ((1, 1), (1, 1)))", "a pair for each of 2 axes"},
      {"y = bitcast(x, u16)", "differ in size"},
      {"y = h.view(torch.int32)", "differ in size"},
      {"y = f4e2m1x2(x[:, 1:])", "is odd"},
      {"y = x.to(torch.float8_e8m0fnu)", "rounds to nearest"},
      {"y = F.gelu(x, approximate='erf')", "gelu: 'erf' is not supported"},
      {"y = F.layer_norm(x, (4,))", "last extents of f32[4, 6]"},
      {"y = float('inf)", "has no end"},
      {"y, z = x.chunk(3, 1)", "2 names for 3 values"},
      {"y = x.chunk(2)", "is a tuple"},
      {"t = (x, x)" + repeated("; t = (t, t)", 40), "more than 256 items"}};
  for (const auto& [program, message] : cases)
    EXPECT_THAT(objection_to(program), HasSubstr(message)) << program;
}

TEST(Functions, AreHiddenByAJobsNamesUnlessReleaseOneHadThem) {
  EXPECT_EQ(objection_to("sin = x; pad = 2; u32 = np.sin(sin); y = u32.sin() + pad"), "");
  EXPECT_EQ(objection_to("max = max(x); f16 = f16(max); y = f16(max(x)) + f16"), "");
  EXPECT_THAT(objection_to("sin = x; y = sin(x)"), HasSubstr("\"sin\" is a value here"));
  // A definition does not see the job's names.
  EXPECT_EQ(objection_to("sigmoid = 1; expm1 = 2; y = silu(elu(x))"), "");
}

TEST(Functions, ChunkRefusesDimsAtWhichPyTorchGivesFewerPieces) {
  const Signature signature = signature_with("y = h.chunk(4)[-1]");
  for (const i64 rows : {0, 4, 7, 8, 10}) EXPECT_EQ(signature.broken_at({rows}), nullptr) << rows;
  for (const i64 rows : {3, 5, 6, 9}) EXPECT_NE(signature.broken_at({rows}), nullptr) << rows;
}

TEST(Functions, EvaluateNestedArgumentsOnce) {
  EXPECT_EQ(objection_to("y = " + repeated("silu(", 60) + "x" + repeated(")", 60)), "");
}

TEST(Functions, EveryDefinitionParses) {
  for (const Definition& definition : definitions()) {
    const size_t result = definition.body.rfind(';') + 1;
    EXPECT_EQ(input_error([&] {
                parse_expression(definition.head);
                parse_assignments(definition.body.substr(0, result));
                parse_expression(definition.body.substr(result));
              }),
              "")
        << definition.head;
  }
}

TEST(OutputStrides, AreFormulasOverDimsThatMustNotOverlap) {
  const auto strides = [](const char* list) {
    return fmt::format(R"(, "outputs": [{{"name": "y", "strides": {}}}])", list);
  };
  const Signature transposed = signature_with("M = 3; y = h", strides(R"([1, "M"])"));
  EXPECT_THAT(evaluate(transposed.arguments.back().strides, {5}), ElementsAre(1, 5));
  const Signature fixed = signature_with("y = h", strides("[1, 8]"));
  EXPECT_EQ(fixed.broken_at({8}), nullptr);
  EXPECT_NE(fixed.broken_at({9}), nullptr);
  EXPECT_THAT(objection_to("y = x", strides("[5, 1]")), HasSubstr("overlap"));
  EXPECT_THAT(objection_to("y = x", strides("[1]")), HasSubstr("2 axes but 1 strides"));
  EXPECT_THAT(objection_to("y = x", strides("[1, 4]") + R"(, "in_place": {"y": "x"})"),
              HasSubstr("cannot have other strides"));
}

TEST(OutputStrides, AndLaterTypesRaiseTheVersionOfFiles) {
  const auto version = [](const std::string& program, const std::string& more) {
    return made_up_table(workload(R"(x: {"type": "f32[2, 3]", "strides": [1, 2]})", program, more))
        .format_version();
  };
  EXPECT_EQ(version("y = x", R"("outputs": [{"name": "y", "strides": [1, 2]}])"), 2);
  EXPECT_EQ(version("y = u16(x)", ""), 2);
  EXPECT_EQ(version("y = sin(u16(x))", R"("in_place": {"y": "x"})"), 1);
}

TEST(OutputStrides, LeaveTheDefinitionAloneWhenAbsent) {
  EXPECT_EQ(workload("x: f32[4]", "y = x", R"("outputs": [{"name": "y"}])").definition,
            workload("x: f32[4]", "y = x").definition);
}

}  // namespace
}  // namespace redtune::test
