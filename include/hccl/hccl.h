/* Foothill has no collectives, only their one setting. Link with -lhccl. */

#ifndef FOOTHILL_HCCL_HCCL_H
#define FOOTHILL_HCCL_HCCL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum HcclResult { HCCL_SUCCESS = 0, HCCL_E_PARA = 1 } HcclResult;
typedef enum HcclConfig { HCCL_DETERMINISTIC = 0 } HcclConfig;

typedef union HcclConfigValue {
  int32_t value;
} HcclConfigValue;

HcclResult HcclSetConfig(HcclConfig config, HcclConfigValue configValue);
HcclResult HcclGetConfig(HcclConfig config, HcclConfigValue* configValue);

#ifdef __cplusplus
}
#endif

#endif
