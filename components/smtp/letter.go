package smtp

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	netmail "net/mail"
	"path"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// A template holds the options that describe the mail: its addresses, subject, text and attachments.
type template struct {
	From        string   `uri:"from" default:"sakia@localhost" doc:"Sender address."`
	To          string   `uri:"to" doc:"Recipient addresses, separated by commas."`
	Cc          string   `uri:"cc" doc:"Addresses that get a copy, separated by commas."`
	Bcc         string   `uri:"bcc" doc:"Addresses that get a blind copy, separated by commas."`
	ReplyTo     string   `uri:"replyTo" doc:"Address that replies go to."`
	Subject     string   `uri:"subject" doc:"Subject line of the mail."`
	ContentType string   `uri:"contentType" default:"text/plain" doc:"Media type of the mail's text, such as text/html. It is sent as UTF-8."`
	Attachment  string   `uri:"attachmentName" doc:"Attach the body as a file of this name, instead of sending it as the mail's text."`
	Text        string   `uri:"text" doc:"Text of the mail when the body is sent as an attachment. It requires attachmentName."`
	Variables   []string `uri:"attachVariables" doc:"Variables to attach as files, separated by commas. Each file is named after its variable, such as report.csv."`

	HeaderRecipients bool `uri:"useHeaderRecipients" doc:"If the message has a To, Cc or Bcc header, use those headers instead of all of the options to, cc and bcc."`
	HeaderFrom       bool `uri:"useHeaderFrom" doc:"If the message has a From header, use it instead of the option from."`
	HeaderReplyTo    bool `uri:"useHeaderReplyTo" doc:"If the message has a Reply-To header, use it instead of the option replyTo."`
	HeaderSubject    bool `uri:"useHeaderSubject" doc:"If the message has a Subject header, use it instead of the option subject."`
}

func (l template) check() error {
	if _, _, err := mime.ParseMediaType(l.ContentType); err != nil {
		return errors.New("contentType must be a media type, such as text/html")
	} else if l.Text != "" && l.Attachment == "" {
		return errors.New("text is for a mail whose body is attached; see attachmentName")
	} else if l.HeaderRecipients && l.To+l.Cc+l.Bcc == "" {
		l.To = l.From // a placeholder recipient, so that the other addresses are still checked
	}
	return l.address(mail.NewMsg())
}

// address sets the sender and the recipients of m. Its errors quote no address, because an address may have come from a
// message.
func (l template) address(m *mail.Msg) error {
	if l.To+l.Cc+l.Bcc == "" {
		return errors.New("there is no recipient; give to, or useHeaderRecipients and the header To")
	}
	for _, field := range []struct {
		header mail.AddrHeader
		list   string
	}{{mail.HeaderFrom, l.From}, {mail.HeaderTo, l.To}, {mail.HeaderCc, l.Cc}, {mail.HeaderBcc, l.Bcc}, {mail.HeaderReplyTo, l.ReplyTo}} {
		if field.list == "" {
			continue
		}
		addresses, err := netmail.ParseAddressList(field.list)
		if err != nil { // Camel also accepts semicolons
			addresses, err = netmail.ParseAddressList(strings.ReplaceAll(field.list, ";", ","))
		}
		if err != nil || len(addresses) == 0 {
			return fmt.Errorf("%s is not a list of mail addresses", field.header)
		}
		m.SetAddrHeaderFromMailAddress(field.header, addresses...)
	}
	return nil
}

func (l template) compose(ex *route.Exchange) (*mail.Msg, error) {
	header := func(name string, allowed bool) string {
		if !allowed {
			return ""
		}
		return textio.Valid(route.Text(ex.Headers.Get(name)))
	}
	if to, cc, bcc := header("To", l.HeaderRecipients), header("Cc", l.HeaderRecipients), header("Bcc", l.HeaderRecipients); to+cc+bcc != "" {
		l.To, l.Cc, l.Bcc = to, cc, bcc
	}
	l.From, l.ReplyTo = cmp.Or(header("From", l.HeaderFrom), l.From), cmp.Or(header("Reply-To", l.HeaderReplyTo), l.ReplyTo)
	m := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := l.address(m); err != nil {
		return nil, err
	}
	m.Subject(strings.Join(strings.Fields(cmp.Or(header("Subject", l.HeaderSubject), l.Subject)), " "))
	m.SetMessageID() // set once, so that a mail resent after a lost reply can be recognised as a duplicate
	attach := func(name, data string) {
		m.AttachReadSeeker(path.Base(strings.ReplaceAll(name, `\`, "/")), strings.NewReader(data))
	}
	text, err := l.Text, error(nil)
	if l.Attachment != "" {
		attach(l.Attachment, ex.Text())
	} else if text, err = ex.Decoded(); err != nil {
		return nil, err
	} else if strings.ContainsRune(text, 0) {
		return nil, errors.New("the body is not text; attach it with attachmentName")
	}
	for _, name := range l.Variables {
		switch v := ex.Variables()[name].(type) {
		case nil:
			return nil, fmt.Errorf("there is no variable %s to attach", name)
		case textio.Encoded:
			attach(name, v.Data)
		default:
			attach(name, route.Text(v))
		}
	}
	media, _, _ := mime.ParseMediaType(l.ContentType) // check has validated it
	m.SetBodyString(mail.ContentType(media), text)
	return m, nil
}
