#include "frontend/npy.h"

#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

std::string file(char version, const std::string& header, const std::string& data) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return std::string("\x93NUMPY") + version + '\0' + length + header + data;
}

TEST(Npy, ReadsWhatItWrites) {
  const Array array = decode_npy(encode_npy({DType::I16, {1, 3}, "abcdef"}));
  EXPECT_EQ(array.type, DType::I16);
  EXPECT_THAT(array.shape, ElementsAre(1, 3));
  EXPECT_EQ(array.bytes, "abcdef");
}

TEST(Npy, ReadsFortranOrderAndBigEndianInEveryVersion) {
  for (const char version : {'\1', '\2', '\3'}) {
    const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n";
    EXPECT_EQ(decode_npy(file(version, header, "AaDdBbEeCcFf")).bytes, "aAbBcCdDeEfF");
  }
}

TEST(Npy, RefusesEveryTruncationAndForeignTypes) {
  const std::string whole = encode_npy({DType::I16, {3}, "abcdef"});
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_THROW(decode_npy(whole.substr(0, size)), InputError) << size;
  EXPECT_THROW(
      decode_npy(file(1, "{'descr': '|O', 'fortran_order': False, 'shape': (), }\n", "12345678")),
      InputError);
  EXPECT_THROW(
      decode_npy(
          file(1, "{'descr': '<f4', 'fortran_order': False, 'shape': (4611686018427387904, 4), }\n",
               "")),
      InputError);
}

}  // namespace
}  // namespace redtune::test
