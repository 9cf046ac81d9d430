#include "frontend/syntax.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "frontend/job_limits.h"

namespace redtune {
namespace {

using Kind = Syntax::Kind;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return c == '_' || byte >= 0x80 || std::isalpha(byte) != 0;
}
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

/// The length of the blank at the start of `text`, or 0. Web pages and word processors put the
/// longer ones into pasted code.
size_t blank_length(std::string_view text) {
  static constexpr std::array<std::string_view, 14> kBlanks = {
      " ",      "\t",     "\r",     "\f",     "\u00A0", "\u2002", "\u2003",
      "\u2007", "\u2009", "\u200A", "\u200B", "\u202F", "\u3000", "\uFEFF"};
  const auto* found = std::ranges::find_if(
      kBlanks, [&](std::string_view blank) { return text.starts_with(blank); });
  return found == kBlanks.end() ? 0 : found->size();
}

/// Where the word that reaches to `from` ends.
size_t word_end(std::string_view text, size_t from) {
  while (from < text.size() && (is_letter(text[from]) || is_digit(text[from])) &&
         blank_length(text.substr(from)) == 0)
    ++from;
  return from;
}

struct Token {
  enum class Kind : std::uint8_t { Number, String, Name, Symbol, End };

  Kind kind = Kind::End;
  std::string_view text;
  size_t position = 0;
};

size_t number_length(std::string_view rest) {
  const bool hexadecimal = rest.starts_with("0x") || rest.starts_with("0X");
  size_t n = 1;
  const auto is_exponent_sign = [&] {
    return !hexadecimal && (rest[n] == '+' || rest[n] == '-') &&
           (rest[n - 1] == 'e' || rest[n - 1] == 'E');
  };
  while ((n = word_end(rest, n)) < rest.size() && (rest[n] == '.' || is_exponent_sign())) ++n;
  return n;
}

Token token_at(std::string_view source, size_t at) {
  const std::string_view rest = source.substr(at);
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    return {Token::Kind::Number, rest.substr(0, number_length(rest)), at};
  }
  if (is_letter(rest[0])) return {Token::Kind::Name, rest.substr(0, word_end(rest, 1)), at};
  if (rest[0] == '"' || rest[0] == '\'') {
    const size_t end = rest.find_first_of(std::string{rest[0], '\n'}, 1);
    if (end == std::string_view::npos || rest[end] == '\n')
      throw SourceError(at, "this string has no end");
    return {Token::Kind::String, rest.substr(0, end + 1), at};
  }
  if (rest.starts_with("...")) return {Token::Kind::Name, rest.substr(0, 3), at};
  static constexpr std::array kPairs = {
      "**", "//", "<=", ">=", "==", "!=", "<<", ">>", "+=", "-=", "*=", "/="};
  const bool pair = std::ranges::any_of(kPairs, [&](const char* p) { return rest.starts_with(p); });
  return {Token::Kind::Symbol, rest.substr(0, pair ? 2 : 1), at};
}

std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  int open_brackets = 0;
  for (size_t at = 0; at < source.size();) {
    const char c = source[at];
    if (c == '#') {
      at = std::min(source.find('\n', at), source.size());
    } else if (const size_t blank = blank_length(source.substr(at)); blank > 0) {
      at += blank;
    } else if (c == '\n' && open_brackets > 0) {
      ++at;
    } else {
      open_brackets +=
          static_cast<int>(c == '(' || c == '[') - static_cast<int>(c == ')' || c == ']');
      at += tokens.emplace_back(token_at(source, at)).text.size();
    }
  }
  tokens.push_back({Token::Kind::End, "", source.size()});
  return tokens;
}

/// Binding strength of a binary operator below the unary ones; 0 for any other token.
int precedence(std::string_view op) {
  if (op == "<" || op == "<=" || op == ">" || op == ">=" || op == "==" || op == "!=") return 1;
  if (op == "|") return 2;
  if (op == "^") return 3;
  if (op == "&") return 4;
  if (op == "<<" || op == ">>") return 5;
  if (op == "+" || op == "-") return 6;
  return op == "*" || op == "/" || op == "//" || op == "%" || op == "@" ? 7 : 0;
}

class Parser {
 public:
  explicit Parser(std::string_view source) : tokens_(tokenize(source)) {}

  std::vector<Assignment> assignments() {
    std::vector<Assignment> statements;
    while (peek().kind != Token::Kind::End) {
      if (accept("\n") || accept(";")) continue;
      Assignment& statement = statements.emplace_back();
      statement.target = bare_tuple(&Parser::target);
      if (peek().text == "[" || (peek().text.size() > 1 && peek().text.ends_with('=')))
        throw SourceError(peek().position,
                          "a program changes no tensor; write `y = y + z`, or use where");
      expect("=");
      statement.value = bare_tuple(&Parser::item);
      if (peek().kind != Token::Kind::End && !accept("\n") && !accept(";"))
        fail("an operator or the end of the line");
    }
    return statements;
  }

  Syntax whole_expression() {
    Syntax result = expression();
    if (peek().kind != Token::Kind::End) fail("an operator or the end");
    return result;
  }

 private:
  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() { return tokens_[next_++]; }

  bool accept(std::string_view symbol) {
    const bool found = peek().text == symbol;
    if (found) ++next_;
    return found;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) fail(fmt::format("`{}`", symbol));
  }

  [[noreturn]] void fail(std::string_view expected) const {
    const std::string_view found = peek().text;
    const size_t at = peek().position;
    if (found == "and" || found == "or" || found == "not")
      throw SourceError(at, "use `&`, `|` and `~` in place of `{}`", found);
    if (found == "if") throw SourceError(at, "use where(condition, a, b) in place of `if`");
    if (found.empty() || found == "\n")
      throw SourceError(at, "expected {}, but the line ends", expected);
    throw SourceError(at, "expected {}, not `{}`", expected, found);
  }

  Syntax leaf(Kind kind) {
    const Token& token = take();
    return {kind, std::string(token.text), token.position};
  }

  static void adopt(Syntax& parent, Syntax child) {
    parent.depth = std::max(parent.depth, child.depth + 1);
    if (parent.depth > kMaxNesting) too_deep(parent.position);
    parent.children.push_back(std::move(child));
  }

  [[noreturn]] static void too_deep(size_t position) {
    throw SourceError(position,
                      "the expression is more than {} levels deep; give parts of it names",
                      kMaxNesting);
  }

  /// One item, or several with commas between them and no brackets.
  Syntax bare_tuple(Syntax (Parser::*read)()) {
    Syntax tuple{Kind::Sequence, "(", peek().position};
    Syntax first = (this->*read)();
    if (peek().text != ",") return first;
    adopt(tuple, std::move(first));
    while (accept(",") && peek().text != "=") adopt(tuple, (this->*read)());
    return tuple;
  }

  Syntax target() {
    if (peek().kind != Token::Kind::Name) fail("a name to assign to");
    return leaf(Kind::Name);
  }

  Syntax expression(int weakest = 1) {
    Syntax left = unary();
    for (bool compared = false; precedence(peek().text) >= weakest;) {
      const int strength = precedence(peek().text);
      if (strength == 1 && std::exchange(compared, true)) {
        throw SourceError(peek().position, "comparisons do not chain; write (a < b) & (b < c)");
      }
      Syntax node = leaf(Kind::Binary);
      adopt(node, std::move(left));
      adopt(node, expression(strength + 1));
      left = node.text == "@" ? as_matmul(std::move(node)) : std::move(node);
    }
    return left;
  }

  /// `a @ b` is `a.matmul(b)`.
  static Syntax as_matmul(Syntax product) {
    Syntax method{Kind::Attribute, "matmul", product.position};
    adopt(method, std::move(product.children[0]));
    Syntax call{Kind::Call, "", product.position};
    adopt(call, std::move(method));
    adopt(call, std::move(product.children[1]));
    return call;
  }

  Syntax unary() {
    if (++nesting_ > kMaxNesting) too_deep(peek().position);
    const std::string_view op = peek().text;
    const bool prefixed = op == "-" || op == "+" || op == "~";
    Syntax node = prefixed ? leaf(Kind::Unary) : postfix();
    if (prefixed) {
      adopt(node, unary());
    } else if (peek().text == "**") {
      Syntax base = std::exchange(node, leaf(Kind::Binary));
      adopt(node, std::move(base));
      adopt(node, unary());
    }
    --nesting_;
    return node;
  }

  Syntax postfix() {
    Syntax node = primary();
    while (true) {
      Syntax outer{Kind::Call, "", node.position};
      if (accept(".")) {
        if (peek().kind != Token::Kind::Name) fail("a name");
        outer = leaf(Kind::Attribute);
      } else if (peek().text == "[") {
        outer = leaf(Kind::Subscript);
      } else if (!accept("(")) {
        return node;
      }
      adopt(outer, std::move(node));
      if (outer.kind == Kind::Call) list(outer, ")", &Parser::argument);
      if (outer.kind == Kind::Subscript) list(outer, "]", &Parser::index);
      node = std::move(outer);
    }
  }

  Syntax primary() {
    if (peek().kind == Token::Kind::Number) return leaf(Kind::Number);
    if (peek().kind == Token::Kind::String) {
      Syntax string = leaf(Kind::String);
      string.text = string.text.substr(1, string.text.size() - 2);
      return string;
    }
    if (peek().kind == Token::Kind::Name && peek().text != "not") return leaf(Kind::Name);
    if (peek().text != "(" && peek().text != "[") fail("a value");
    Syntax tuple = leaf(Kind::Sequence);
    const bool comma = list(tuple, tuple.text == "(" ? ")" : "]", &Parser::item);
    if (tuple.text == "(" && tuple.children.size() == 1 && !comma)
      return std::move(tuple.children[0]);
    return tuple;
  }

  /// Reads items up to `closer`. Returns whether it met a comma.
  bool list(Syntax& parent, std::string_view closer, Syntax (Parser::*read)()) {
    bool comma = false;
    while (!accept(closer)) {
      adopt(parent, (this->*read)());
      if (accept(","))
        comma = true;
      else if (peek().text != closer)
        fail(fmt::format("`,` or `{}`", closer));
    }
    return comma;
  }

  Syntax item() {
    if (peek().text != "*") return expression();
    Syntax starred = leaf(Kind::Starred);
    adopt(starred, expression());
    return starred;
  }

  Syntax argument() {
    if (peek().kind != Token::Kind::Name || peek(1).text != "=") return item();
    Syntax keyword = leaf(Kind::Keyword);
    take();
    adopt(keyword, expression());
    return keyword;
  }

  Syntax index() {
    const auto bound = [&] {
      const std::string_view next = peek().text;
      return next == ":" || next == "," || next == "]" ? Syntax{Kind::Name, "None", peek().position}
                                                       : expression();
    };
    Syntax start = peek().text == ":" ? bound() : expression();
    if (peek().text != ":") return start;
    Syntax slice = leaf(Kind::Slice);
    adopt(slice, std::move(start));
    adopt(slice, bound());
    accept(":");
    adopt(slice, bound());
    return slice;
  }

  std::vector<Token> tokens_;
  size_t next_ = 0;
  int nesting_ = 0;
};

}  // namespace

std::string SourceError::pointing_into(std::string_view source) const {
  constexpr size_t kContext = 100;
  const size_t at = std::min(position_, source.size());
  size_t begin = at;
  size_t end = at;
  while (begin > 0 && source[begin - 1] != '\n' &&
         (at - begin < kContext || continues_character(source[begin])))
    --begin;
  while (end < source.size() && source[end] != '\n' &&
         (end - at < kContext || continues_character(source[end])))
    ++end;
  std::string line(source.substr(begin, end - begin));
  std::ranges::replace(line, '\t', ' ');
  const size_t column =
      at - begin - std::ranges::count_if(source.substr(begin, at - begin), continues_character);
  return fmt::format("    {}\n    {}^ {}", line, std::string(column, ' '), what());
}

std::vector<Assignment> parse_assignments(std::string_view source) {
  return Parser(source).assignments();
}
Syntax parse_expression(std::string_view source) { return Parser(source).whole_expression(); }

std::vector<NameUse> names_in(std::string_view source) {
  const std::vector<Token> tokens = tokenize(source);
  std::vector<NameUse> uses;
  size_t statement = 0;  // The place in `uses` at which this one began.
  int open_brackets = 0;
  for (size_t i = 0; tokens[i].kind != Token::Kind::End; ++i) {
    const std::string_view text = tokens[i].text;
    open_brackets +=
        static_cast<int>(text == "(" || text == "[") - static_cast<int>(text == ")" || text == "]");
    if (text == ";" || text == "\n") statement = uses.size();
    if (text == "=" && open_brackets == 0) {
      for (; statement < uses.size(); ++statement) uses[statement].is_assigned = true;
    }
    const bool is_attribute = i > 0 && tokens[i - 1].text == ".";
    const bool is_keyword = open_brackets > 0 && tokens[i + 1].text == "=";
    if (tokens[i].kind == Token::Kind::Name && !is_attribute && !is_keyword)
      uses.push_back({text, tokens[i].position});
  }
  return uses;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && is_letter(text[0]) &&
         std::ranges::all_of(text, [](char c) { return is_letter(c) || is_digit(c); });
}

}  // namespace redtune
