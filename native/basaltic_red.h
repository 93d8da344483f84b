/* The C interface of basaltic-red. python/basaltic_red/_native.py is its only user.
 *
 * A call is a job. br_job_start begins it, br_job_wait returns its events until
 * BR_DONE, and br_job_close ends it, early if need be. Different jobs may be used
 * from different threads at once, but each from one thread at a time. No function
 * fails or calls back: errors arrive as the message of BR_DONE. Messages are JSON.
 *
 * Arrow structs follow the Arrow C Data Interface. Those passed in are moved from.
 * Those handed out are the caller's to move from or release, and outlive the job.
 * Releasing them in a forked child does nothing.
 */
#ifndef BASALTIC_RED_H
#define BASALTIC_RED_H

#include <stdint.h>

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1

struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  struct ArrowSchema **children, *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
};

struct ArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void **buffers;
  struct ArrowArray **children, *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
};

#endif

typedef uintptr_t br_job;

enum {
  BR_PENDING, /* nothing has happened within the timeout */
  BR_BATCHES, /* rows of `file`: clean and trash, or one batch of a slice.
                 `message`, unless null, lists the warnings so far */
  BR_RETRACT, /* the rows sent for `file` are void, and will be sent again */
  BR_ASK,     /* `message` is a question: call br_job_reply before waiting again */
  BR_DONE     /* `message` is the result or the error */
};

/* A record batch, a schema, or neither. An absent struct has a null release. */
typedef struct {
  struct ArrowSchema schema;
  struct ArrowArray array;
} br_parcel;

typedef struct {
  int64_t file, batches;
  int64_t bytes_done, bytes_total;
  /* Owned by the job, and valid until its next br_job_wait or br_job_close. */
  char *message;
  /* A parcel has no schema if that is the same as in the previous BR_BATCHES. */
  br_parcel parcels[2];
} br_event;

/* br_job br_job_start(char *request, br_parcel *data);
 *     If `data` holds a batch, it is all of the call's input, and the job has finished on return.
 * int br_job_wait(br_job job, int timeout_ms, br_event *event);
 *     Returns the kind of event. It releases what the previous event still holds.
 * void br_job_reply(br_job job, char *message, br_parcel *data);
 * void br_job_close(br_job job, br_event *event);
 */

void br_release_parcel(br_parcel *parcel);
void br_make_fork_safe(struct ArrowArray *array);
void br_copy_ordered_flags(struct ArrowSchema *schema);

#endif
