/* Pictures at another size or channel count, within one level of what Pillow's convert() and
 * resize(BILINEAR) give them.
 */
#ifndef TEMPR_DATA_RESIZE_H
#define TEMPR_DATA_RESIZE_H

#include "base/shape.h"
#include "data/decode.h"

/* Both pictures have channels last, and values of `type`; `value_bytes` is not read. Channels are
 * 1, 3, or in `from` also 4, whose transparency is dropped. False when memory runs out. */
bool convert_picture(tempr_type type, const void *from, picture_form from_form, void *to,
                     picture_form to_form);

#endif
