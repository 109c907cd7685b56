package paypage

var messages = map[string]struct{ en, fr string }{
	"format.point":  {".", ","},
	"format.moment": {"2 Jan 2006, 15:04 MST", "02/01/2006 à 15:04 MST"},
	"other.code":    {"fr", "en"},
	"other.name":    {"Français", "English"},

	"order":      {"Order {1}", "Commande {1}"},
	"total":      {"Total", "Total"},
	"remaining":  {"Left to pay", "Reste à payer"},
	"receipt":    {"Receipt {1}", "Reçu {1}"},
	"given_back": {"{1} refunded", "{1} remboursés"},
	"until":      {"Pay by {1}", "À payer avant le {1}"},
	"test":       {"Test mode: no real money moves.", "Mode test : aucun argent réel."},
	"back":       {"Back to the shop", "Retour à la boutique"},

	"choose.title": {"Payment request", "Demande de paiement"},
	"partly.title": {"Partly paid", "Payé en partie"},
	"partly.text": {
		"Thank you. {1} is left to pay, now or later, with this same link.",
		"Merci. Il reste {1} à payer, maintenant ou plus tard, avec ce même lien.",
	},
	"amount":      {"Amount to pay now, in {1}", "Montant à payer maintenant, en {1}"},
	"bounds":      {"You may pay a part, of at least {1}.", "Vous pouvez payer une partie, d’au moins {1}."},
	"ways":        {"Pay with", "Payer avec"},
	"several":     {"Several ways to pay", "Plusieurs moyens de paiement"},
	"failing":     {"May not work at the moment", "Peut être indisponible en ce moment"},
	"continue":    {"Continue", "Continuer"},
	"pay":         {"Pay {1}", "Payer {1}"},
	"another_way": {"Choose another way to pay", "Choisir un autre moyen de paiement"},
	"payer.text":  {"{1} needs to know who is paying.", "{1} demande qui effectue le paiement."},
	"first_name":  {"First name", "Prénom"},
	"last_name":   {"Last name", "Nom"},
	"email":       {"Email", "E-mail"},
	"phone":       {"Phone number", "Numéro de téléphone"},

	"notice.open": {
		"A payment of {1} was started and is not confirmed. If you completed it, do not pay again.",
		"Un paiement de {1} a été commencé et n’est pas confirmé. Si vous l’avez terminé, ne payez pas une seconde fois.",
	},
	"notice.no_answer": {
		"The payment service is not answering. If you have paid, do not pay again.",
		"Le service de paiement ne répond pas. Si vous avez payé, ne payez pas une seconde fois.",
	},
	"notice.check":  {"Check that payment", "Vérifier ce paiement"},
	"notice.failed": {"The last payment did not go through. You can try again.", "Le dernier paiement n’a pas abouti. Vous pouvez réessayer."},

	"scan.title": {"Scan to pay", "Scannez pour payer"},
	"scan.text": {
		"Scan this code to pay {1}, or open the app on this phone. Pay only once. This page updates by itself.",
		"Scannez ce code pour payer {1}, ou ouvrez l’application sur ce téléphone. Ne payez qu’une fois. Cette page s’actualise toute seule.",
	},
	"scan.image":    {"QR code of the payment", "Code QR du paiement"},
	"scan.app":      {"Open {1}", "Ouvrir {1}"},
	"scan.open":     {"Open the app", "Ouvrir l’application"},
	"waiting.title": {"Not confirmed yet", "Pas encore confirmé"},
	"waiting.text": {
		"The payment of {1} is not confirmed yet. If you paid, do not pay again. This page updates by itself.",
		"Le paiement de {1} n’est pas encore confirmé. Si vous avez payé, ne payez pas une seconde fois. Cette page s’actualise toute seule.",
	},
	"no_answer.title": {"The payment service is not answering", "Le service de paiement ne répond pas"},
	"no_answer.text": {
		"We cannot tell yet whether the payment went through. If you paid, do not pay again: we keep asking. This page updates by itself.",
		"Nous ne savons pas encore si le paiement est passé. Si vous avez payé, ne payez pas une seconde fois : nous continuons de vérifier. Cette page s’actualise toute seule.",
	},
	"not_paid":     {"I have not paid: choose a way to pay", "Je n’ai pas payé : choisir un moyen de paiement"},
	"no_way.title": {"This link cannot be paid at the moment", "Ce lien ne peut pas être payé pour le moment"},
	"no_way.text": {
		"No way to pay can take this amount. Please contact the seller.",
		"Aucun moyen de paiement n’accepte ce montant. Veuillez contacter le vendeur.",
	},
	"looked_at.title": {"A payment is being looked at", "Un paiement est en cours de vérification"},
	"looked_at.text": {
		"Someone has to check a payment for this order. Do not pay again. If you hear nothing, contact the seller.",
		"Une personne doit vérifier un paiement pour cette commande. Ne payez pas une seconde fois. Sans nouvelles, contactez le vendeur.",
	},
	"paid.title":       {"Paid", "Payé"},
	"paid.text":        {"Thank you. Nothing is left to pay.", "Merci. Il ne reste rien à payer."},
	"paid_twice.title": {"Paid", "Payé"},
	"paid_twice.text": {
		"Nothing is left to pay. A second payment came, and is being looked at. If you hear nothing, contact the seller.",
		"Il ne reste rien à payer. Un second paiement est arrivé et est en cours de vérification. Sans nouvelles, contactez le vendeur.",
	},
	"refunded.title":  {"Refunded", "Remboursé"},
	"refunded.text":   {"This order was paid, and the money was given back.", "Cette commande a été payée, puis remboursée."},
	"cancelled.title": {"Cancelled", "Annulé"},
	"cancelled.text": {
		"The seller has cancelled this link. It takes no more payments.",
		"Le vendeur a annulé ce lien. Il n’accepte plus de paiement.",
	},
	"expired.title": {"This link is past its date", "Ce lien a expiré"},
	"expired.text": {
		"It takes no more payments. If you have just paid, do not pay again: contact the seller. Otherwise, ask for a new link.",
		"Il n’accepte plus de paiement. Si vous venez de payer, ne payez pas une seconde fois : contactez le vendeur. Sinon, demandez un nouveau lien.",
	},
	"unfinished":    {"Contact the seller about what you have already paid.", "Contactez le vendeur au sujet de ce que vous avez déjà payé."},
	"unknown.title": {"Link not found", "Lien introuvable"},
	"unknown.text": {
		"Check that you copied all of it, or ask the seller for it again. If you paid, do not pay again: contact the seller.",
		"Vérifiez que vous l’avez copié en entier, ou redemandez-le au vendeur. Si vous avez payé, ne payez pas une seconde fois : contactez le vendeur.",
	},
	"down.title": {"This page is not available", "Cette page est indisponible"},
	"down.text": {
		"Try again in a moment. If you paid, do not pay again.",
		"Réessayez dans un instant. Si vous avez payé, ne payez pas une seconde fois.",
	},

	"problem.stale": {
		"A payment has come since you opened this page. Check what is left before you pay.",
		"Un paiement est arrivé depuis l’ouverture de cette page. Vérifiez ce qu’il reste avant de payer.",
	},
	"problem.account": {"Choose a way to pay.", "Choisissez un moyen de paiement."},
	"problem.amount":  {"Write the amount in figures, such as {1}.", "Écrivez le montant en chiffres, par exemple {1}."},
	"problem.least":   {"The amount must be at least {1}.", "Le montant doit être d’au moins {1}."},
	"problem.most":    {"The amount must be at most {1}, which is what is left.", "Le montant ne peut pas dépasser {1}, soit ce qu’il reste à payer."},
	"problem.too_many": {
		"There have been too many tries with {1}. Pay another way, or try again in 30 minutes.",
		"Il y a eu trop d’essais avec {1}. Payez autrement, ou réessayez dans 30 minutes.",
	},
	"problem.provider": {
		"{1} could not start the payment, and nothing was taken. Try again, or pay another way.",
		"{1} n’a pas pu lancer le paiement, et rien n’a été débité. Réessayez, ou payez autrement.",
	},
	"problem.first_name": {"Write your first name in full.", "Écrivez votre prénom en entier."},
	"problem.last_name":  {"Write your last name in full.", "Écrivez votre nom en entier."},
	"problem.email":      {"Write an address such as name@example.com.", "Écrivez une adresse comme nom@example.com."},
	"problem.phone":      {"Write the number with its country code, such as +225…", "Écrivez le numéro avec son indicatif, par exemple +225…"},
	"limit.least":        {"{2} takes at least {1}.", "{2} accepte au moins {1}."},
	"limit.most":         {"{2} takes at most {1}.", "{2} accepte au plus {1}."},
	"limit.leave": {
		"That would leave {1}, which is too little to be paid. Pay it all, or a little less.",
		"Il resterait {1}, trop peu pour être payé. Payez le tout, ou un peu moins.",
	},
	"limit.other": {
		"{1} does not take this amount. Try a round one, or pay another way.",
		"{1} n’accepte pas ce montant. Essayez un montant rond, ou payez autrement.",
	},
}
