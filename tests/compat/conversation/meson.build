conversation_replay = executable('replay', 'replay.c', dependencies: zlib)

foreach release : ['1.0']
  test('conversation ' + release, conversation_replay,
    args: [dstord, files(release + '.txt')],
    suite: 'conversation',
    timeout: test_timeout,
  )
endforeach

test('conversation recorder',
  executable('record', 'layouts.c', 'recorder.c', 'script.c', 'transcript.c',
    c_args: '-DDSTORD_PATH="@0@"'.format(dstord.full_path()),
    link_args: '-Wl,--wrap=send,--wrap=sendmsg,--wrap=recvmsg',
    dependencies: [client_support, paint, zlib],
  ),
  args: criterion_args,
  depends: [dstord, conversation_replay],
  suite: 'conversation',
  timeout: test_timeout,
)
