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

type letter struct {
	From        string   `uri:"from" default:"sakia@localhost" doc:"The sender."`
	To          string   `uri:"to" doc:"Recipients, with commas between."`
	Cc          string   `uri:"cc" doc:"Likewise."`
	Bcc         string   `uri:"bcc" doc:"Likewise."`
	ReplyTo     string   `uri:"replyTo" doc:"The address for replies."`
	Subject     string   `uri:"subject" doc:"The subject."`
	ContentType string   `uri:"contentType" default:"text/plain" doc:"Media type of the mail's text, such as text/html. It is sent as UTF-8."`
	Attachment  string   `uri:"attachmentName" doc:"Attach the body under this file name, in the place of making it the mail's text."`
	Text        string   `uri:"text" doc:"The mail's text then."`
	Variables   []string `uri:"attachVariables" doc:"Variables to attach, each under its own name, such as report.csv."`

	HeaderRecipients bool `uri:"useHeaderRecipients" doc:"Let the headers To, Cc and Bcc take the place of all recipients."`
	HeaderFrom       bool `uri:"useHeaderFrom" doc:"Let the header From take the option's place."`
	HeaderReplyTo    bool `uri:"useHeaderReplyTo" doc:"Likewise for Reply-To."`
	HeaderSubject    bool `uri:"useHeaderSubject" doc:"Likewise for Subject."`
}

func (l letter) check() error {
	if _, _, err := mime.ParseMediaType(l.ContentType); err != nil {
		return errors.New("contentType must be a media type, such as text/html")
	} else if l.Text != "" && l.Attachment == "" {
		return errors.New("text is for a mail whose body is attached; see attachmentName")
	} else if l.HeaderRecipients && l.To+l.Cc+l.Bcc == "" {
		l.To = l.From // so that the rest is checked
	}
	return l.address(mail.NewMsg())
}

// address leaves the addresses out of its errors, since they may have come from a message.
func (l letter) address(m *mail.Msg) error {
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
		if err != nil { // Camel takes semicolons too
			addresses, err = netmail.ParseAddressList(strings.ReplaceAll(field.list, ";", ","))
		}
		if err != nil || len(addresses) == 0 {
			return fmt.Errorf("%s is not a list of mail addresses", field.header)
		}
		m.SetAddrHeaderFromMailAddress(field.header, addresses...)
	}
	return nil
}

func (l letter) compose(ex *route.Exchange) (*mail.Msg, error) {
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
	m.SetMessageID() // now, so that a mail which is sent again after a lost answer can be known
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
	media, _, _ := mime.ParseMediaType(l.ContentType) // which has been checked
	m.SetBodyString(mail.ContentType(media), text)
	return m, nil
}
