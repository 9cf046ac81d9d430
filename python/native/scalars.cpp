#include "python/native/scalars.h"

#include <nanobind/stl/complex.h>

#include "measure/reference/number.h"
#include "python/native/type_error.h"

namespace redtune {

namespace nb = nanobind;

namespace {

/// NumPy's booleans, unlike Python's, are no integers. NumPy 1 calls their type `bool_`.
bool is_numpy_bool(nb::handle number) {
  if (PyLong_Check(number.ptr()) != 0) return false;
  const nb::handle type = number.type();
  return nb::str(type.attr("__module__")).equal(nb::str("numpy")) &&
         std::string_view(nb::str(type.attr("__name__")).c_str()).starts_with("bool");
}

}  // namespace

void convert_scalar(nb::handle number, const Argument& argument, void* to) {
  reference::Number element;
  std::complex<double> value;
  bool fits = false;
  if (is_exact(argument.type) && is_numpy_bool(number)) {
    fits = true;
    element.whole = PyObject_IsTrue(number.ptr());
  } else if (is_exact(argument.type)) {
    fits = PyIndex_Check(number.ptr()) != 0 &&
           nb::try_cast(nb::steal(PyNumber_Index(number.ptr())), element.whole) &&
           range_of(argument.type).contains(element.whole);
  } else {
    fits = nb::try_cast(number, value) && (is_complex(argument.type) || value.imag() == 0);
    element = {value.real(), value.imag()};
  }
  if (!fits) {
    PyErr_Clear();
    wrong_type("{} should be a number that fits {}, not {}", argument.name, name_of(argument.type),
               nb::repr(number).c_str());
  }
  reference::write_element(argument.type, to, 0, element);
}

void* stream_handle(nb::handle number) {
  std::uintptr_t handle = 0;
  if (nb::isinstance<nb::bool_>(number) || !nb::try_cast(number, handle)) {
    wrong_type(
        "stream should be a stream's handle, an integer of 0 or more such as s.cuda_stream or "
        "s.ptr, not {}",
        nb::repr(number).c_str());
  }
  return reinterpret_cast<void*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace redtune
