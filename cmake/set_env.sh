# Source this from bash or zsh to build and run programs against the Foothill that it is part of.

ASCEND_HOME_PATH="$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE:-$0}")" && pwd)"
export ASCEND_HOME_PATH
export ASCEND_TOOLKIT_HOME="$ASCEND_HOME_PATH"
export ASCEND_OPP_PATH="$ASCEND_HOME_PATH/opp"
export PATH="$ASCEND_HOME_PATH/bin${PATH:+:$PATH}"
export LD_LIBRARY_PATH="$ASCEND_HOME_PATH/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export PKG_CONFIG_PATH="$ASCEND_HOME_PATH/share/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
# torch_npu's own queue takes a core, and ends the process's use of the device at its first error.
export TASK_QUEUE_ENABLE="${TASK_QUEUE_ENABLE:-0}"
