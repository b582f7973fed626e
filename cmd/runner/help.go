package runner

import "github.com/sakia-go/sakia/route/archive"

// This file contains the long help text of each command. docs/commands.md is generated from these texts, so each must
// be a complete reference: what the command does, what its arguments are and what it prints.

const needsDeployRole = "This command needs a token with the deploy role in $SAKIA_TOKEN, even on loopback."

const rootHelp = `Sakia runs integration routes and wire taps that are written in Camel's YAML or XML.

Every command writes data to standard output, and logs and errors to standard error. The exit status
is 0 when the work is done, 1 when the work failed, and 2 for wrong usage or an invalid file.`

const initHelp = `Create a starter project in DIR, or in the current folder. The project contains a route with a wire
tap, a redaction policy, a governance policy, a test case, a sample message and a JSON Schema for
editors. A .gitignore is added if the folder has none.

The command writes nothing if any of the project's files already exists. It prints the commands to
try next.`

const runHelp = `Load routes and taps from files, and run them until the process is stopped. Each argument is a route
file or a folder of route files. If any file has an error, the command reports every error and
starts nothing.

SIGINT or SIGTERM starts a graceful shutdown, in which in-flight messages and taps have
--shutdown-timeout to finish. A second signal ends the process immediately. SIGHUP reloads the files
and replaces only the routes that have changed.

The log goes to standard error, as text on a terminal and as JSON otherwise. With --admin, the
process also serves the web console, health checks, metrics and the admin API that sakia ctl uses.`

const checkHelp = `Load routes and report every error, without connecting to anything. Each argument is a route file or
a folder of route files. If one of the files is a governance policy (it has the top-level key
governance), every tap is also validated against that policy.

Each error is printed with its file, line and column, and the exit status is 2. Warnings, such as
for a broker route without a dead letter channel, do not change the exit status. If there is no
error, the command prints the number of routes and taps.`

const testHelp = `Run every test case in and below the given folders. No broker is needed. A test case is a folder
with these files:

  route.yaml    the routes (or route.xml); they read direct:in and send to mock:NAME endpoints
  input.json    the messages to send to direct:in
  expect.json   the expected result of each input, and the messages expected at each mock
  case.json     optional settings

To test a project's own files instead of a route.yaml, name the files in case.json, with any
properties to override:

  {"routes": ["../../routes"], "set": {"NAME": "VALUE"}}

With "isolate": ["ROUTE"] in case.json, the input enters that route whatever its source is, and
every endpoint is replaced by a mock. The cases that sakia ctl shadow saves work this way.

The command prints ok or FAIL for each case, with the differences under each failure. The exit
status is 1 if a case fails, and 2 if a case's files are invalid.`

const migrateHelp = `Analyse the Camel project in DIR. The command reads the XML, the YAML and the Camel K resources in
and below that folder, except in test and build folders. It connects to nothing.

For each route, the report says whether the route runs as it is, runs with differences, needs Go
functions to replace beans and scripts, or does not run yet. The report ends with the totals.

With --yaml or --go, the command also converts the routes and writes them to a folder. It never
overwrites an existing file.`

const docHelp = `Print the options of a pattern, component, language or data format, with each option's type, default
and description. Without NAME, list every name with its kind and a summary.

If a pattern and a component have the same name, both are printed. Add a colon, as in log:, to print
only the component.`

const schemaHelp = `Print a JSON Schema for YAML route files, so that an editor can complete and validate them. Save the
schema to a file. Most editors use it if a route file starts with this line:

  # yaml-language-server: $schema=sakia.schema.json`

const sendHelp = `Send messages to the endpoint URI. Each BODY argument and each --file is one message. If there are
neither, standard input is sent as one message. With --lines, each non-empty line of the input is a
message of its own.

The command returns once the endpoint has confirmed every message. It prints any replies to standard
output, and the number of messages sent to standard error.

Sends are pipelined and are not retried. The first failure stops the command with exit status 1. The
error says how many messages were sent before the failure, and how many later ones were already in
flight and were sent too.`

const tailHelp = `Read the endpoint URI and print each message's body as it arrives, until interrupted. Messages are
not redacted. A body that has a schema is printed as JSON.

By default the command takes no messages away from other consumers. It reads Kafka in a new consumer
group. On other brokers it reads a topic through a subscription named ` + tailName + `, which remains on
the broker until you delete it.

Reading a queue, a folder or a table consumes its messages, so the command refuses unless you pass
--take. The same applies to a Kafka URI with a groupId.`

const redactHelp = `Remove the personal data from FILE and write the result to standard output. If FILE is omitted or is
-, the command reads standard input. It uses the same redaction as a wire tap, so you can use it to
try a policy. Choose the rules with --profile or --policy.

Pseudonyms are derived from the key in $SAKIA_KEY. If that variable is not set, the command uses the
key in the state layer, and generates one there if there is none.`

const storeHelp = `List the message stores in the state layer, with the numbers of each store's first and last entries
and any legal hold. A message store is the append-only, hash-chained log that a store: endpoint
writes to.

The subcommands read, verify and manage one store. They open the state layer directly, so they work
whether or not the routes are running.`

const storeQueryHelp = `Print the entries of the store NAME that match the flags, oldest first. Each row has the entry's
number, time, source channel, tap, message ID and body. A table shows the first 100 entries unless
you pass --limit, and shortens each body to 100 characters.

An entry on which the --where expression fails is left out, and a warning counts such entries. The
query is recorded in the audit log.`

const storeExportHelp = `Write the entries of the store NAME that match the flags to standard output, oldest first. Each
entry is written in full, with its headers and body, as one line of JSON. With --format, the output
is the same as that of sakia store query.

The export is recorded in the audit log.`

const storeIndexHelp = `Index the existing entries of the store NAME by business key, so that sakia trace and sakia subject
can find them. Each KEY=EXPR argument names a key and gives the expr expression that extracts its
value. Without such arguments, the command uses the keys that the taps declare.

An expression sees each entry as it is stored, that is, after any redaction. Indexing does not
change the store's hashes or seals. For each key, the command prints how many entries it indexed,
how many the expression failed on, and whether the key is personal data.`

const storeVerifyHelp = `Verify the hash chain of the store NAME. If an entry has been changed, removed or reordered, the
command names the first such entry and exits with status 1. Otherwise it prints the range of entries
that it verified, any erasures, and any gaps, such as a period in which a tap was disabled. Gaps do
not change the exit status.

The chain alone cannot reveal that the whole store was rewritten. To detect that, pass --seals and
--key.

With --report, the command verifies the signature of a report from sakia reconcile. If you omit
NAME, it prints the report and needs no state layer. If you give NAME, it also verifies that the
store has not been rewritten since the report was made.`

const storeSealHelp = `Sign the hash of the newest entry of the store NAME, write this seal to the --seals folder, and
print the seal's path. sakia store verify can later use the seal to prove that the store has not
been rewritten up to that entry.

Keep the seals and the private key where people with write access to the database cannot change
them.`

const storeHoldHelp = `Place a legal hold on the store NAME. During the hold, retention removes no entries, and sakia
subject erase refuses to erase a person who has entries in the store. REASON is free text, such as a
case number.

The hold is recorded as an entry in the store, and lasts until sakia store release lifts it. The
command prints nothing if it succeeds.`

const storeReleaseHelp = `Lift the legal hold on the store NAME, so that retention and erasure apply again. The command prints
nothing if it succeeds.`

const replayHelp = `Send the entries of the message store NAME that match the flags to an endpoint, in order. Each
message gets the header ` + archive.ReplayedHeader + `, with the store's name and the entry's number. The command
prints how many messages it will send, and then its progress.

The replay's position is saved in the state layer. If you run the command again with the same
selection and destination, it resumes where it stopped. After a kill, it may repeat about one
second's worth of messages. The replay is recorded in the audit log.`

const traceHelp = `Print one timeline of all the messages that have a business key, across stores and routes. Each row
is an event, such as a message being received, tapped, stored, sent or dead-lettered.

KEY is a key that a wire tap declares in its keys option. VALUE is the original value or its
pseudonym. The key id is built in, and accepts a message ID or a position such as
TOPIC/PARTITION/OFFSET.

The command opens the state layer directly, so it works whether or not the routes are running. The
search is recorded in the audit log.`

const dlqHelp = `Inspect, edit, redrive and discard the dead letters in Kafka topics, RabbitMQ queues, folders and
message stores. The subcommands open the state layer and the brokers directly, and are recorded in
the audit log.

A queue cannot be browsed, so every subcommand first moves a queue's dead letters to the state
layer, even in a dry run. They are kept there, unencrypted, until they are discarded.`

const dlqArguments = `URI is a dead letter channel. If it is omitted, the command works on every dead letter channel that
the routes have used. Each ID is that of a dead letter or of its message. The dead letters of a
queue are first moved to the state layer.`

const dlqListHelp = `List dead letters, grouped by the cause of their failure. Each row has the dead letter's ID and
status, the time of the failure, its channel and location, and the ID of its message.

` + dlqArguments

const dlqShowHelp = `Print dead letters as they would be redriven, with each one's status, error, history, headers and
body. The output is not redacted. With --body, the command prints only the body, which you can save,
correct and pass to sakia dlq edit.

` + dlqArguments

const dlqEditHelp = `Change the body or the headers that dead letters will be redriven with. The original is kept, and
sakia dlq show --original prints it. You must select some dead letters or pass --all.

The command prints a result for each dead letter, and exits with status 1 unless all succeeded.

` + dlqArguments

const dlqRedriveHelp = `Send dead letters back through the routes that dead-lettered them. Only open dead letters are sent,
unless you select others with --status. The command queues them in the state layer, and waits while
a running instance that uses the same state layer sends them. With --to, the command itself sends
them to an endpoint, and no instance is needed.

The command prints a result for each dead letter, and exits with status 1 unless all succeeded.

` + dlqArguments

const dlqDiscardHelp = `Discard dead letters, so that they are not redriven. A dead letter from a folder or a queue is
deleted. A dead letter in Kafka or in a store is only marked as discarded. You must select some dead
letters or pass --all.

The command prints a result for each dead letter, and exits with status 1 unless all succeeded.

` + dlqArguments

const reconcileHelp = `Check that the message store STORE accounts for every message in a range of SOURCE. SOURCE is
kafka:TOPIC, file:DIR or store:NAME. If SOURCE is another store, the two stores are compared in both
directions.

Each message is counted as stored, filtered, sampled out, stub, tap disabled, erased or missing. The
command prints the counts and the missing messages, and exits with status 1 if any message is
missing. A message that is still in flight counts as missing, so end the range in the past.

The command also writes a signed report to a file, which sakia store verify --report can verify.`

const subjectHelp = `Export or erase one person's messages in the message stores, spools, dead letters and lake files,
together with the taps' records of those messages. You identify the person by a business key that a
wire tap declares.

Both subcommands list the locations that they cannot reach, such as Kafka topics, and are recorded
in the audit log.`

const subjectExportHelp = `Write all of a person's messages, and the taps' records of them, to standard output. Each item is
one line of JSON unless you pass --format. KEY is a business key that a wire tap declares, and VALUE
identifies the person.

A summary goes to standard error. It gives the number of items in each location, and lists the
locations that are out of reach. The exit status is 1 if something could not be read.`

const subjectEraseHelp = `Permanently erase a person's messages and the taps' records of them. KEY is a business key that a
wire tap declares, and VALUE identifies the person. The command shows what it will erase and asks
for confirmation. It then prints what was erased, what was kept and why, and which locations are out
of reach.

Data within a minimum retention period (keepAtLeast) is kept. So are undelivered messages, unless
you pass --undelivered. If any of the person's entries is in a store under a legal hold, nothing is
erased anywhere. The exit status is 1 if anything was kept or could not be read.`

const ctlHelp = `Inspect and control a running instance through its admin API. The instance must have been started
with sakia run --admin. If it requires a token, set $SAKIA_TOKEN.

Every command that changes something is recorded in the audit log. Settings, such as a stopped route
or a disabled tap, survive a restart and apply to every instance that shares the state layer.`

const ctlRoutesHelp = `List the instance's routes. Each row has the route's ID, state and source, its counts of messages
and failures, and any current problem. The state is starting, running, stopping or stopped, or
failing while the source cannot connect or listen.`

const ctlTapsHelp = `List the instance's taps. Each row has the tap's state, its condition, its sampling rate and its
ledger. The ledger counts every message that the tap has seen exactly once: as delivered, filtered,
sampled out, dropped, failed or pending.`

const ctlStuckHelp = `List the messages that keep failing and therefore block their lanes. A lane is one partition, queue
or folder. Each row has the route and lane, the failing step and its error, the number of attempts,
and the ID to pass to sakia ctl peek, retry or skip.`

const ctlFailuresHelp = `List the most recent failures, up to 100 for each route. Each row has the time, the route, the step,
the message and the error.`

const ctlMonitorsHelp = `List the instance's monitors. Each row has the monitor's kind and route, whether this instance is
the leader for the monitor, how far the monitor lags behind its sources, and the cause of that
delay.`

const ctlAuditHelp = `Print the audit log, which records operators' commands and their access to messages. Each row has
the time, the user, the action, its target and value, and the outcome: done, failed or unknown.`

const ctlDetoursHelp = `List the detours in the instance's routes, and whether each is on. A detour is a group of steps that
sakia ctl detour switches on and off.`

const ctlStartHelp = `Start the route with the ID ROUTE, which was stopped or has autoStartup: false. The command waits up
to 5 seconds, and tells you if the route is still starting. If the route's source cannot connect,
the command fails, but the route keeps trying.`

const ctlStopHelp = `Stop the route with the ID ROUTE. Its source finishes the in-flight messages and then disconnects.
Messages for a stopped direct: or seda: route wait.

The command waits up to 5 seconds, and tells you if the route is still stopping. The route remains
stopped, even after a restart, until sakia ctl start.`

const ctlEnableHelp = `Enable the tap with the ID TAP after it was disabled. Messages that passed while the tap was
disabled are not copied.`

const ctlDisableHelp = `Disable the tap with the ID TAP until sakia ctl enable. Messages that pass a disabled tap count as
filtered, and are not copied later. If TAP is a live tap from sakia tap, the command ends it.`

const ctlFilterHelp = `Make the tap with the ID TAP copy only the messages that match EXPR, an expression in the expr
language. EXPR replaces the condition in the route file, and sees messages before redaction. Without
EXPR, the command restores the tap's own condition.`

const ctlSampleHelp = `Make the tap with the ID TAP copy only a percentage of its messages, such as 10%. The percentage
replaces the sampling rate in the route file. Without a percentage, the command restores the tap's
own rate.`

const ctlDetourHelp = `Switch the detour NAME on or off. Messages go through a detour's steps only while it is on. sakia
ctl detours lists the names.`

const ctlRetryHelp = `Retry a stuck message immediately, for example after you have fixed the cause of its failure. ID
comes from sakia ctl stuck, and may be omitted if exactly one message is stuck.`

const ctlSkipHelp = `Send a stuck message to another endpoint, so that its lane can continue. The message is sent like a
dead letter: unredacted, with the error in its headers. The lane continues once the endpoint has
confirmed the message. Use sakia ctl resend --from to process the message later.

ID comes from sakia ctl stuck, and may be omitted if exactly one message is stuck.`

const ctlPeekHelp = `Print the headers and the body of a stuck message, up to the first MiB of the body. The message is
redacted unless you pass --raw. ID comes from sakia ctl stuck, and may be omitted if exactly one
message is stuck.`

const ctlResendHelp = `Given a route's ID, read the route's dead letter channel and send each dead letter through its route
again, from the first step. To send only some dead letters, or to edit them first, use sakia dlq.

Given a durable tap's ID, put the copies that the tap has set aside back in its spool.

The command prints how many messages were sent again. The exit status is 1 if any of them fails
again.`

const ctlDeployHelp = `Deploy the routes in FILE, which is YAML or XML, to a running instance without a restart. They
replace the running routes that have the same IDs, and any others are added. If the file has an
error, nothing changes. The command prints the new version's number and what changed.

A deployed version survives a restart, and is applied by every instance that shares the state layer.
It remains in effect until the route is edited in the instance's own files.

` + needsDeployRole

const ctlVersionsHelp = `List the versions that have been deployed, or only those that affect the route with the ID ROUTE.
Each row has the version's number, who made it, when and why, its file and routes, and which of
those routes this instance runs in that version.`

const ctlDiffHelp = `Print the differences between route definitions, with secrets masked. The arguments select what is
compared:

  FILE              the running routes with a local file
  VERSION           that version with what it replaced
  VERSION VERSION   the first version with the second
  (none)            the latest version with what it replaced

A VERSION is a number from sakia ctl versions.

` + needsDeployRole

const ctlRollbackHelp = `Return the route with the ID ROUTE to its previous version. Without ROUTE, undo the latest change.
With --to, restore what was running at that version instead.

A rollback is recorded as a new version, so a second rollback undoes the first. The command prints
the new version's number and what changed.

` + needsDeployRole

const ctlShadowHelp = `Try a new version of routes without deploying it. The instance runs the routes that FILE changes on
copies of its live traffic, and compares their output with the output of the live routes. This
trial, the shadow, sends nothing and has no access to the live routes' state. An instance runs one
shadow at a time.

By default the command returns immediately, and the shadow runs for a day or until it is stopped or
promoted. With --for or --store, the command waits for the shadow to end and prints its report.
Without FILE, the command prints the report so far.

The report counts the messages for which the output was the same or different, and lists each
difference with a number. --save turns a difference into a case for sakia test.

` + needsDeployRole

const ctlPromoteHelp = `Deploy the file that was most recently tried with sakia ctl shadow, as sakia ctl deploy would. The
instance refuses if the live routes have changed since the shadow started. The command prints the
new version's number and what changed.

` + needsDeployRole

const tapHelp = `Attach a temporary wire tap to a running route, and print a copy of each message. ROUTE is a route's
ID. The tap copies the messages that enter the route, or those that enter STEP, which is a step's id
or its number in sakia graph. The instance must have been started with sakia run --admin.

Copies are redacted with the phi profile unless you pass --raw. Delivery is best-effort, so copies
may be dropped. The tap ends when you interrupt the command, or when it expires. On expiry, the
command prints how many messages were seen, shown, filtered, dropped and failed.`

const tapsHelp = `Print a catalogue of the wire taps: what each tap copies, where to, who owns it, for what purpose,
and how the copies are redacted. Each argument is a route file or a folder of route files.

Without arguments, the command lists the taps of a running instance, together with the volume that
the instance has measured.`

const graphHelp = `Print a diagram of the routes, with their steps, taps and endpoints, as Mermaid or Graphviz source.
Each argument is a route file or a folder of route files. Without arguments, the command draws the
routes of a running instance.

The steps are numbered, and sakia tap accepts those numbers.`

const spoolHelp = `List the spools that contain copies. A spool is the queue in the state layer where a durable tap
keeps its copies until they are delivered. Each row has the number of copies that are waiting, the
number that are set aside, and their total size. A copy is set aside if its destination rejects it
permanently, if it fails one of the tap's steps, or if it is damaged.

A spool's name is ID@DESTINATION, from the tap's ID and destination. The subcommands accept the ID
alone if only one spool has it. They open the state layer directly, so they work whether or not the
routes are running.`

const spoolShowHelp = `List the copies that are set aside in SPOOL. Each row has the time, the copy's ID, the message's ID,
the size and the reason. The content of the copies is never printed.

SPOOL is a name from sakia spool, or just the tap's ID if only one spool has that ID.`

const spoolResendHelp = `Put the copies that are set aside in SPOOL back in its queue, so that the tap tries to deliver them
again. The command prints how many copies it put back, and is recorded in the audit log.

SPOOL is a name from sakia spool, or just the tap's ID if only one spool has that ID.`

const spoolDiscardHelp = `Permanently delete the copies that are set aside in SPOOL. Copies that are waiting for delivery are
kept. The command prints how many copies it deleted, and is recorded in the audit log.

SPOOL is a name from sakia spool, or just the tap's ID if only one spool has that ID.`

const spoolMoveHelp = `Move all the copies in SPOOL, both waiting and set aside, to the spool named ID@DESTINATION. Use
this command after changing a durable tap's id or uri, which leaves the old spool without a tap.
Write DESTINATION without URI options. The command prints how many copies it moved, and is recorded
in the audit log.


SPOOL is a name from sakia spool, or just the tap's ID if only one spool has that ID.`
