"""A stand-in for Service Bus on Qpid Proton: tokens, batches, peek-lock, renewal, and topics.

Usage: servicebus.py PORT FOLDER. A subscription exists if FOLDER/TOPIC/Subscriptions/NAME does.
"""
import collections, glob, itertools, os, sys, time, uuid
from proton import Array, Condition, Data, Delivery, Handler, Message, UNDESCRIBED, int32, symbol, timestamp
from proton.reactor import Container

LOCK = 3  # seconds
port, folder = sys.argv[1:]
queues, links, locks, numbers = collections.defaultdict(collections.deque), [], {}, itertools.count(1)


def address(link):
    return (link.remote_source if link.is_sender else link.remote_target).address.lower()


def subscriptions(topic):
    return [os.path.relpath(path, folder).lower() for path in glob.glob(f"{folder}/{topic}/*/*")]


def unbatch(raw):
    """A batch's data sections are whole messages, which start with a described header or properties."""
    parts, rest = [], raw
    while rest:
        data = Data()
        rest = rest[data.decode(rest):]
        data.rewind(), data.next()
        section = data.get_object()
        if section.descriptor == 0x75 and bytes(section.value[:3]) in (b"\x00\x53\x70", b"\x00\x53\x72", b"\x00\x53\x73"):
            parts.append(bytes(section.value))
    return parts or [raw]


def decode(raw):
    message = Message()
    message.decode(raw)
    return message


def transfer(link, tag, raw):
    delivery = link.delivery(tag)
    link.stream(raw), link.advance()
    return delivery


def until():
    return timestamp((time.time() + LOCK) * 1000)


def answer(connection, request):
    operation, status, body = request.properties["operation"], 410, None
    if operation in ("put-token", "com.microsoft:peek-message"):
        status = 202 if operation == "put-token" else 204
    elif operation == "com.microsoft:renew-lock" and (lock := locks.get(request.body["lock-tokens"].elements[0])):
        lock[3] = until()
        status, body = 200, {"expirations": Array(UNDESCRIBED, Data.TIMESTAMP, lock[3])}
    reply = Message(correlation_id=request.id, properties={"status-code": int32(status)}, body=body)
    for link in links:
        if link.connection == connection and link.remote_target.address == request.reply_to:
            transfer(link, uuid.uuid4().hex, reply.encode()).settle()


def dispatch():
    for token, (name, raw, _, expiry) in reversed(list(locks.items())):
        if expiry < time.time() * 1000:
            queues[name].appendleft(raw), locks.pop(token)
    for link in links:
        while link.credit and queues[address(link)]:
            raw, tag = queues[address(link)].popleft(), uuid.uuid4().hex[:16]
            annotations = Data()
            annotations.put_described(), annotations.enter(), annotations.put_ulong(0x72)
            annotations.put_object({symbol("x-opt-locked-until"): until(), symbol("x-opt-sequence-number"): next(numbers)})
            header = b"\x00\x53\x70\x45"
            token = uuid.UUID(bytes_le=tag.encode())
            locks[token] = [address(link), raw, transfer(link, tag, header + annotations.encode() + raw), until()]


class Bus(Handler):
    def on_reactor_init(self, event):
        event.container.listen(f"127.0.0.1:{port}")
        self.on_timer_task(event)

    def on_timer_task(self, event):
        dispatch()
        event.container.schedule(0.1, self)

    def on_connection_remote_open(self, event):
        event.connection.open()

    def on_session_remote_open(self, event):
        event.session.open()

    def on_link_remote_open(self, event):
        link = event.link
        name = address(link).removesuffix("/$management")
        link.rcv_settle_mode, link.snd_settle_mode, link.max_message_size = link.remote_rcv_settle_mode, link.remote_snd_settle_mode, 256 << 10
        if "/subscriptions/" in name and name not in subscriptions(name.split("/")[0]):
            link.condition = Condition("amqp:not-found", "The messaging entity could not be found.")
            link.open(), link.close()
            return
        link.source.copy(link.remote_source), link.target.copy(link.remote_target)
        link.open()
        links.append(link) if link.is_sender else link.flow(100000)

    def on_link_flow(self, event):
        dispatch()

    def on_delivery(self, event):
        delivery, link = event.delivery, event.link
        if link.is_sender and delivery.remote_state:
            lock = locks.pop(uuid.UUID(bytes_le=delivery.tag.encode()), None) if len(delivery.tag) == 16 else None
            if lock and delivery.remote_state != Delivery.ACCEPTED:
                queues[lock[0]].appendleft(lock[1])
            if not lock:
                delivery.local.condition = Condition("com.microsoft:message-lock-lost", "The lock is lost.")
            delivery.update(Delivery.ACCEPTED if lock else Delivery.REJECTED), delivery.settle()
        elif delivery.readable and not delivery.partial:
            raw = link.recv(delivery.pending)
            link.advance()
            if "$" in address(link):
                answer(event.connection, decode(raw))
            else:
                for name in subscriptions(address(link)) or [address(link)]:
                    queues[name].extend(unbatch(raw))
            delivery.update(Delivery.ACCEPTED), delivery.settle()

    def on_link_remote_close(self, event):
        links[:] = [link for link in links if link != event.link]
        event.link.close()

    def on_session_remote_close(self, event):
        event.session.close()

    def on_connection_remote_close(self, event):
        self.on_transport_closed(event)
        event.connection.close()

    def on_transport_closed(self, event):
        links[:] = [link for link in links if link.connection != event.connection]


Container(Bus()).run()
