#pragma once

// What GCC and Clang pass to the handlers of -fsanitize=.

namespace __cuspid {

struct SourcePlace {
  const char* file;
  unsigned line, column;
};

struct CheckedType {
  unsigned short kind;
  unsigned short is_signed : 1, log_bits : 15;  ///< Of a floating-point type, together its width.
  char name[1];
};

struct IndexCheck {
  SourcePlace place;
  const CheckedType* array;
  const CheckedType* index;
};

struct AlignmentCheck {
  SourcePlace place;
  const CheckedType* type;
  unsigned char log_alignment;
};

struct ShiftCheck {
  SourcePlace place;
  const CheckedType* value;
  const CheckedType* count;
};

struct CastCheck {
  SourcePlace place;
  const CheckedType* from;
  const CheckedType* to;
};

}  // namespace __cuspid
