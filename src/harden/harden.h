/* The harden command. To add a remedy, write a file for it and list it in harden.c. */
#ifndef TEMPR_HARDEN_HARDEN_H
#define TEMPR_HARDEN_HARDEN_H

#include "train/train.h"

/* Like train(), from `t->source`. Then it audits the two models side by side. */
tempr_status harden(tempr_context *ctx, training *t, tempr_result *r);

typedef struct {
    const char *name;
    const char *checks; /* of the audit, separated by commas */
    tempr_status (*apply)(tempr_context *ctx, training *t, tempr_result *r);
} remedy;

extern const remedy remedy_evasion;

#endif
