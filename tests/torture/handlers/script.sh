#!/bin/sh
# A script with steps. It reads NAME, the kind of its second step, and a MOOD from stdin.
set -eu
read -r name kind mood || true
result=$(reliq step first -- ./work.sh "$name.first" fine)
echo "told $name.first $result" >> "$TORTURE_LEDGER"
case $kind in
    plain) ./work.sh "$name.between" "$mood" ;;
    most) reliq step most --at-most-once -- ./work.sh "$name.most" "$mood" || [ $? = 4 ] ;;
    await)
        answer=$(reliq await answers --key "$name")
        echo "heard $name $answer" >> "$TORTURE_LEDGER"
        ./work.sh "$name.between" "$mood" ;;
    ask)
        echo "asking $name $$" >> "$TORTURE_LEDGER"
        status=0
        note=$(reliq ask "$name?" --other-person) || status=$?
        case $status:$note in [01]:?*) ;; *) exit 9 ;; esac  # It failed, or was killed.
        echo "heard $name $status:$note" >> "$TORTURE_LEDGER"
        ./work.sh "$name.between" "$mood" ;;
    undo)
        reliq step undoable --undo "./work.sh $name.undone fine" -- ./work.sh "$name.undoable" "$mood"
        exec sleep 3600 ;;  # until it is cancelled
esac
echo "finished $name $$" >> "$TORTURE_LEDGER"
