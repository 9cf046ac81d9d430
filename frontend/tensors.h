// The builder through which the front end makes every node of a Program.
#pragma once

#include <optional>
#include <vector>

#include "ir/program.h"
#include "ir/signature.h"

namespace redtune {

/// One item between the brackets of `x[...]`.
struct IndexItem {
  enum class Kind : std::uint8_t { Position, Slice, NewAxis, Ellipsis };

  Kind kind = Kind::Slice;
  std::optional<Expr> start = {};  ///< Also the position.
  std::optional<Expr> stop = {};
  i64 step = 1;
  /// Indices to take from a whole slice. Tensors::subscript leaves that to index_with_tensors.
  std::optional<NodeId> tensor = {};
};

/// Adds nodes to a Program, with NumPy's rules for shapes. What depends on dims becomes a
/// requirement of the signature; what is surely wrong throws InputError.
class Tensors {
 public:
  Tensors(Program& program, Signature& signature) : program_(program), signature_(signature) {}

  const Node& operator[](NodeId id) const { return program_.nodes[id]; }
  int rank(NodeId id) const { return static_cast<int>((*this)[id].shape.size()); }
  std::string describe(NodeId id) const {
    const Node& node = (*this)[id];
    const bool given = node.kind == Node::Kind::Input;
    return signature_.describe(given ? signature_.arguments[node.argument].type : node.type,
                               node.shape);
  }
  std::string describe(const Expr& e) const { return signature_.describe(e); }
  void require(const Expr& nonnegative, const std::string& otherwise);
  /// Whether two extents can be equal. If they are for some dims only, that is required.
  bool equate(const Expr& a, const Expr& b);
  /// Refuses shapes that have too many axes or bytes.
  void check_size(DType type, const Shape& shape) const;
  /// An axis number counted from the front.
  int axis_of(NodeId x, i64 axis) const;
  /// The same for a position along an axis.
  Expr from_front(const Expr& index, const Expr& extent);
  /// A slice's first index and its count.
  std::pair<Expr, Expr> slice(const IndexItem& item, const Expr& extent);
  /// `items` with whole slices for its `...`, or for the axes of `x` that it leaves out.
  std::vector<IndexItem> spelled_out(NodeId x, std::vector<IndexItem> items) const;
  /// The shape to which they all broadcast.
  Shape common_shape(const std::vector<NodeId>& operands);

  NodeId input(int argument);
  NodeId constant(DType type, Literal literal);
  NodeId integer(DType type, const Expr& value);
  NodeId arange(const Expr& count);

  /// Broadcasts the operands against each other; converting them is the caller's job.
  NodeId pointwise(Op op, DType type, std::vector<NodeId> operands);
  NodeId cast(DType type, NodeId x);
  NodeId subscript(NodeId x, const std::vector<IndexItem>& items);
  /// `count` positions from `start`, which unlike a slice's must all exist.
  NodeId narrow(NodeId x, int axis, const Expr& start, const Expr& count);
  NodeId broadcast_to(NodeId x, const Shape& shape);
  /// The pieces have one type, and the same extents along the other axes.
  NodeId concatenate(std::vector<NodeId> pieces, int axis);
  NodeId transpose(NodeId x, const std::vector<i64>& axes);
  /// One extent may be -1.
  NodeId reshape(NodeId x, Shape shape);
  NodeId gather(NodeId x, NodeId index, int axis);
  /// `axes` are sorted, and dropped from the result.
  NodeId reduce(Reducer reducer, NodeId x, const std::vector<int>& axes);
  /// The running Sum or Prod.
  NodeId scan(Reducer reducer, NodeId x, int axis);
  /// The places of the `count` largest or smallest elements.
  NodeId top(NodeId x, int axis, i64 count, bool largest);
  /// `edges` are `i64`, lie within the axis, and were made from `offsets`.
  NodeId reduce_runs(Reducer reducer, NodeId x, int axis, NodeId edges, NodeId offsets);
  /// For each of the positions below `extent`, how many of the offsets are no larger.
  NodeId locate(NodeId offsets, const Expr& extent);
  /// If `x` is an input whose job says nothing of its test data, makes that rise to `last`.
  void note_offsets(NodeId x, const Expr& last);
  /// Notes that `quotient` divides a sum by the number of its terms.
  NodeId note_mean(NodeId quotient) { return *program_.means.insert(quotient).first; }

 private:
  NodeId add(Node node);
  NodeId view(NodeId x, Shape shape, std::vector<Subscript> subscripts);
  bool may_agree(const Expr& a, const Expr& b) const;
  std::optional<Shape> broadcast_shapes(Shape a, Shape b);
  NodeId broadcast(NodeId x, const Shape& shape);

  Program& program_;
  Signature& signature_;
};

}  // namespace redtune
