workload:
  run: [python, capture.py]
matrix:
  adapter: [level_zero_v2]
expect:
  - name: captured commands go to the capturing list
    between:
      - {call: +ze-begin-capture, args: {list: $list}}
      - +ze-end-capture
    every: {of: +ze-append, is: {args: {list: $list}}}

  - name: nothing is flushed while the capture is open
    between:
      - +ze-begin-capture
      - +ze-end-capture
    never: [+ze-submit, +ze-host-wait]
