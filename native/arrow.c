/* What has to happen in C on the way to and from the Arrow C Data Interface. */
#include <stdlib.h>
#include <unistd.h>

#include "basaltic_red.h"

void br_release_parcel(br_parcel *parcel) {
  if (parcel->schema.release) parcel->schema.release(&parcel->schema);
  if (parcel->array.release) parcel->array.release(&parcel->array);
}

typedef struct {
  pid_t owner;
  void (*release)(struct ArrowArray *);
  void *private_data;
} wrapped_release;

/* The real release is Go code, which would hang in a forked child: the runtime's
 * threads are not there. The child leaves the memory to its own exit. */
static void release_in_owner(struct ArrowArray *array) {
  wrapped_release *wrapped = array->private_data;
  if (wrapped->owner == getpid()) {
    array->release = wrapped->release;
    array->private_data = wrapped->private_data;
    array->release(array);
  }
  array->release = NULL;
  free(wrapped);
}

void br_make_fork_safe(struct ArrowArray *array) {
  wrapped_release *wrapped = malloc(sizeof *wrapped);
  if (!wrapped) return;
  *wrapped = (wrapped_release){getpid(), array->release, array->private_data};
  array->release = release_in_owner;
  array->private_data = wrapped;
}

/* arrow-go looks for the "ordered" flag on a dictionary's values, and not on the field that has it. */
void br_copy_ordered_flags(struct ArrowSchema *schema) {
  for (int64_t i = 0; i < schema->n_children; i++) br_copy_ordered_flags(schema->children[i]);
  if (schema->dictionary) {
    br_copy_ordered_flags(schema->dictionary);
    schema->dictionary->flags |= schema->flags & ARROW_FLAG_DICTIONARY_ORDERED;
  }
}
