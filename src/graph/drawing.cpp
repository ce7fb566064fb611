// GraphDefinition::to_svg(). Nodes lie in rows by their depth, and a nested graph is drawn inside its node.

#include <algorithm>
#include <map>

#include "cuspid/native/text.hpp"
#include "graph/records.hpp"

namespace cuspid {
namespace {

constexpr std::size_t most_drawn_nodes = 300;
constexpr std::size_t most_drawn_branches = 16;
constexpr std::size_t longest_label = 48;
constexpr int character_width = 8;
constexpr int line_height = 16;
constexpr int margin = 10;
constexpr int row_gap = 30;

struct Picture {
  int width = 0;
  int height = 0;
  std::string markup = {};

  [[nodiscard]] std::string at(int x, int y) const {
    return concat("<g transform='translate(", x, ',', y, ")'>", markup, "</g>");
  }
};

Picture draw_text(std::string text) {
  if (text.size() > longest_label) text = text.substr(0, longest_label - 3) + "...";
  std::string escaped;
  for (const char letter : text) {
    const bool is_plain = letter >= ' ' && letter <= '~' && letter != '<' && letter != '>' && letter != '&';
    escaped += is_plain ? std::string(1, letter) : concat("&#", letter >= ' ' ? int{letter} : int{'?'}, ';');
  }
  return {static_cast<int>(text.size()) * character_width, line_height,
          concat("<text y='12'>", escaped, "</text>")};
}

/// Centres the parts one below the other.
Picture stack(const std::vector<Picture>& parts) {
  Picture whole;
  for (const Picture& part : parts) whole.width = std::max(whole.width, part.width);
  for (const Picture& part : parts) {
    whole.markup += part.at((whole.width - part.width) / 2, whole.height);
    whole.height += part.height;
  }
  return whole;
}

Picture side_by_side(const std::vector<Picture>& parts) {
  Picture whole;
  for (const Picture& part : parts) {
    if (whole.width != 0) whole.width += margin;
    whole.markup += part.at(whole.width, 0);
    whole.width += part.width;
    whole.height = std::max(whole.height, part.height);
  }
  return whole;
}

Picture frame(const Picture& inner, const char* colour) {
  const int width = inner.width + 2 * margin;
  const int height = inner.height + margin;
  return {width, height,
          concat("<rect width='", width, "' height='", height, "' rx='6' stroke='#888' fill='", colour, "'/>",
                 inner.at(margin, margin / 2))};
}

struct Caption {
  std::string title;
  std::string detail = {};
  const char* colour = "#eee";
};

struct Captioner {
  static constexpr const char* memory = "#dbe9fb";
  static constexpr const char* host = "#fdf0d0";

  Caption operator()(const work::Empty& /*empty*/) const { return {"empty"}; }
  Caption operator()(const work::Launch& launch) const {
    const auto volume = [](const Dim3& extents) { return extents.x * extents.y * extents.z; };
    const LaunchConfig& config = launch.config;
    return {launch.kernel.name(),
            concat(volume(config.grid) * volume(config.cluster.value_or(Dim3())), " x ", volume(config.block),
                   " threads"),
            "#dcf2d8"};
  }
  Caption operator()(const work::Fill& fill) const {
    return {"fill", concat(fill.width * fill.height * fill.element_size, " bytes"), memory};
  }
  Caption operator()(const work::Copy& copy) const { return {"copy", concat(copy.size, " bytes"), memory}; }
  Caption operator()(const work::Allocate& allocate) const {
    return {"allocate", concat(allocate.size, " bytes"), memory};
  }
  Caption operator()(const work::Free& /*free*/) const { return {"free", {}, memory}; }
  Caption operator()(const work::Embed& /*embed*/) const { return {"graph"}; }
  Caption operator()(const work::Record& /*record*/) const { return {"record event", {}, host}; }
  Caption operator()(const work::Wait& /*wait*/) const { return {"wait for event", {}, host}; }
  Caption operator()(const work::Call& /*call*/) const { return {"host callback", {}, host}; }
  Caption operator()(const work::Conditional& conditional) const {
    using enum work::ConditionalKind;
    if (conditional.kind == if_then) return {conditional.bodies == 1 ? "if" : "if / else"};
    return {conditional.kind == while_loop ? "while" : "switch"};
  }
  Caption operator()(const work::Unknown& /*unknown*/) const { return {"other work"}; }
};

/// Other libraries launch functions of modules, which have a name but are no Kernel.
Caption caption_of(const GraphNode& node) {
  const Work work = node.work();
  if (node.type() != NodeType::kernel || !std::holds_alternative<work::Unknown>(work))
    return std::visit(Captioner(), work);
  CUDA_KERNEL_NODE_PARAMS params{};
  CUSPID_CU(cuGraphKernelNodeGetParams, node.native(), &params);
  const char* name = nullptr;
  CUSPID_CU(cuFuncGetName, &name, params.func);
  return {name};
}

class Painter {
 public:
  Picture draw(const GraphDefinition& graph) {
    std::vector<GraphNode> nodes = graph.nodes();
    if (nodes.empty()) return draw_text("no nodes");
    const std::size_t hidden = nodes.size() - std::min(nodes.size(), budget_);
    nodes.erase(nodes.end() - static_cast<std::ptrdiff_t>(hidden), nodes.end());
    budget_ -= nodes.size();
    std::vector<Box> boxes = connect(nodes);
    for (std::size_t i = 0; i < nodes.size(); ++i) boxes[i].picture = draw(nodes[i]);
    const Picture laid_out = lay_out(boxes);
    return hidden == 0 ? laid_out : stack({laid_out, draw_text(concat("and ", hidden, " more nodes"))});
  }

 private:
  struct Box {
    std::vector<std::size_t> predecessors;
    Picture picture;
    int row = -1;
    int x = 0;  // Of its middle, from the middle of the picture.
    int y = 0;
  };

  Picture draw(const GraphNode& node) {
    const Caption caption = caption_of(node);
    std::vector parts{draw_text(caption.title)};
    if (!caption.detail.empty()) parts.push_back(draw_text(caption.detail));
    std::vector<Picture> children;
    for (const GraphDefinition& child : node.children()) {
      if (children.size() == most_drawn_branches) {
        children.push_back(draw_text("..."));
        break;
      }
      children.push_back(frame(draw(child), "#fff"));
    }
    parts.push_back(side_by_side(children));
    return frame(stack(parts), caption.colour);
  }

  static std::vector<Box> connect(const std::vector<GraphNode>& nodes) {
    std::map<std::size_t, std::size_t> index;
    for (const GraphNode& node : nodes) index.emplace(node.hash(), index.size());
    std::vector<Box> boxes(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      for (const GraphNode& predecessor : nodes[i].predecessors()) {
        if (const auto drawn = index.find(predecessor.hash()); drawn != index.end())
          boxes[i].predecessors.push_back(drawn->second);
      }
    }
    return boxes;
  }

  static int row_of(std::vector<Box>& boxes, std::size_t index) {
    Box& box = boxes[index];
    if (box.row >= 0) return box.row;
    box.row = 0;  // Marks it as met, which ends a cycle.
    for (const std::size_t predecessor : box.predecessors)
      box.row = std::max(box.row, row_of(boxes, predecessor) + 1);
    return box.row;
  }

  /// A row is sorted by where its nodes' predecessors lie, which avoids most crossings.
  static Picture lay_out(std::vector<Box>& boxes) {
    std::map<int, std::vector<Box*>> rows;
    for (std::size_t i = 0; i < boxes.size(); ++i) rows[row_of(boxes, i)].push_back(&boxes[i]);
    Picture whole;
    for (auto& [_, row] : rows) {
      std::multimap<double, Box*> sorted;
      int width = -margin;
      for (Box* box : row) {
        double sum = 0;
        for (const std::size_t predecessor : box->predecessors) sum += boxes[predecessor].x;
        sorted.emplace(sum / std::max(1.0, static_cast<double>(box->predecessors.size())), box);
        width += box->picture.width + margin;
      }
      const int top = whole.height == 0 ? 0 : whole.height + row_gap;
      int left = -width / 2;
      for (const auto& [position, box] : sorted) {
        box->x = left + box->picture.width / 2;
        box->y = top;
        left += box->picture.width + margin;
        whole.height = std::max(whole.height, top + box->picture.height);
      }
      whole.width = std::max(whole.width, width);
    }
    return paint(boxes, whole);
  }

  static Picture paint(const std::vector<Box>& boxes, Picture whole) {
    int reach = whole.width / 2;
    for (const Box& to : boxes) {
      for (const std::size_t predecessor : to.predecessors) {
        const Box& from = boxes[predecessor];
        const int start = from.y + from.picture.height;
        // An edge that skips a row swings out, so that the nodes between do not hide it.
        const int swing = (from.x + to.x < 0 ? -1 : 1) * (whole.width * 2 / 3 + row_gap);
        const bool is_long = to.row != from.row + 1;
        if (is_long) reach = std::max(reach, std::abs(swing));
        whole.markup += concat("<path fill='none' stroke='#555' marker-end='url(#cuspid-arrow)' d='M", from.x,
                               ' ', start, 'C', is_long ? swing : from.x, ' ', start + row_gap / 2, ' ',
                               is_long ? swing : to.x, ' ', to.y - row_gap / 2, ' ', to.x, ' ', to.y, "'/>");
      }
    }
    for (const Box& box : boxes) whole.markup += box.picture.at(box.x - box.picture.width / 2, box.y);
    return {2 * reach, whole.height, whole.at(reach, 0)};
  }

  std::size_t budget_ = most_drawn_nodes;
};

}  // namespace

std::string GraphDefinition::to_svg() const {
  const detail::GraphLock lock(*this);
  const Picture picture = frame(Painter().draw(*this), "#fff");
  return concat("<svg xmlns='http://www.w3.org/2000/svg' width='", picture.width + 2, "' height='",
                picture.height + 2, "' font-family='monospace' font-size='13'>",
                "<marker id='cuspid-arrow' refX='8' refY='4' markerWidth='8' markerHeight='8' orient='auto'>",
                "<path d='M0 0L8 4L0 8z' fill='#555'/></marker>", picture.at(1, 1), "</svg>");
}

}  // namespace cuspid
