//! The error formats that are known to quote a payload, each with the words that come just before it.

#[derive(Clone, Copy)]
pub enum Payload {
    /// A quoted string, or a value in braces or brackets.
    Value,
    /// Up to a blank or `&`.
    Word,
    /// Raw text, up to the last of these.
    UpToLast(&'static [&'static str]),
    /// Raw text that nothing follows.
    Rest,
    /// Only its credentials and its query.
    Url,
    /// What follows a status code.
    HttpBody,
    SveltosExcerpt,
    /// The failing action of a Go template. It is the best clue, so it stays unless it has a literal.
    TemplateAction,
}

use Payload::{HttpBody, Rest, SveltosExcerpt, TemplateAction, UpToLast, Url, Value, Word};

pub static FORMATS: &[(&str, Payload)] = &[
    // https://github.com/projectsveltos/addon-controller/blob/60c635803577/controllers/template_instantiation.go#L324
    ("error executing template ", Value),
    // https://github.com/projectsveltos/addon-controller/blob/60c635803577/controllers/handlers_utils.go#L650
    ("policy from Data ", SveltosExcerpt),
    ("split Data ", SveltosExcerpt),
    // https://github.com/projectsveltos/libsveltos/blob/fe4f45bd5946/lib/k8s_utils/utils.go#L54
    ("failed to decode k8s resource ", UpToLast(&[". Err: "])),
    // https://github.com/projectsveltos/addon-controller/blob/60c635803577/lib/clusterops/validate_health.go#L453
    ("metric source returned HTTP ", HttpBody),
    // https://github.com/rancher/fleet/blob/3b2c622ce176/internal/cmd/controller/target/builder.go#L423
    ("as helm values: ", UpToLast(&[", error converting YAML to JSON", ", error unmarshaling JSON"])),
    // https://github.com/rancher/fleet/blob/3b2c622ce176/pkg/apis/fleet.cattle.io/v1alpha1/bundledeployment_types.go#L522
    (" modified ", Value),
    // https://github.com/kubernetes-sigs/cluster-api-addon-provider-helm/blob/8c581411b5c0/internal/value_substitutions.go#L93
    ("error executing template string '", UpToLast(&["' on cluster '"])),
    // https://github.com/kubernetes-sigs/cluster-api/blob/ae7ff047db49/core/reconcilers/topology/cluster/patches/inline/json_patch_generator.go#L324
    ("parse template: ", Value),
    ("render template: ", Value),
    ("rendered template: ", Value),
    // https://github.com/kubernetes-sigs/cluster-api/blob/ae7ff047db49/core/reconcilers/topology/cluster/patches/variables/value.go#L62
    ("cannot parse variable ", Rest),
    ("failed to unmarshal variable ", Rest),
    ("!= 200: response ", Rest),
    // https://github.com/openshift/machine-config-operator/blob/7ff337a4ffac/pkg/controller/template/template_controller.go#L662
    ("compact pullsecret ", Value),
    ("failed to unmarshal ", Value),
    (" with data ", Value),
    // https://github.com/openshift/machine-config-operator/blob/7ff337a4ffac/pkg/daemon/certificate_writer.go#L151
    ("into struct. Data: ", UpToLast(&[", Error: "])),
    // https://github.com/rancher/rancher/blob/59bd052e4455/pkg/controllers/dashboard/clusterregistrationtoken/status.go#L142
    ("/v3/import/", Word),
    // The API server's validation, which quotes a whole patched object or pod template.
    // https://github.com/kubernetes/apiserver/blob/24a394e516bf/pkg/endpoints/handlers/patch.go#L357
    ("Invalid value: ", Value),
    ("Unsupported value: ", Value),
    ("Duplicate value: ", Value),
    ("an error on the server (", Value),
    // https://github.com/kubernetes/kubectl/blob/dee3483a3d6a/pkg/cmd/apply/apply.go#L749
    ("applying patch:", UpToLast(&["for: "])),
    // apimachinery's decoders and merges, and server-side apply.
    ("' is missing in ", Rest),
    ("map: map[", UpToLast(&["] does not contain declared merge key"])),
    ("expected string, got ", Rest),
    ("expected list, got ", Rest),
    ("expected map, got ", Rest),
    ("expected boolean, got ", Rest),
    ("expected any scalar, got ", Rest),
    // Go's YAML parsers. A password that starts with `*` is taken for an alias.
    ("invalid map key: ", Rest),
    ("unsupported map key of type: ", Rest),
    ("unknown anchor '", UpToLast(&["' referenced"])),
    ("cannot unmarshal !!", UpToLast(&[" into "])),
    ("cannot decode !!", UpToLast(&[" as a !!"])),
    // Kustomize.
    ("[patch: ", Value),
    (" with config: `", UpToLast(&["\n`: "])),
    ("literal sources [", Rest),
    ("invalid literal source ", Rest),
    ("invalid utf8 bytes : ", Rest),
    ("empty item at ", Rest),
    // Helm's schema for values: `at '/auth/password': 'VALUE' does not match`.
    // https://github.com/santhosh-tekuri/jsonschema/blob/89d3b9eb5283/kind/kind.go#L483
    ("': ", Value),
    // https://github.com/yuin/gopher-lua/blob/75f497656b1c/parse/lexer.go#L30
    (") near '", UpToLast(&["':   "])),
    // Go's templates.
    ("\" at <", TemplateAction),
    ("range can't iterate over ", Rest),
    // Go quotes a URL that it cannot parse, and then the part of the password that it took for a port.
    ("://", Url),
    ("parse ", Value),
    ("invalid port ", Value),
    ("invalid URL escape ", Value),
    // Credentials in any other place.
    ("password=", Word),
    ("token=", Word),
    ("secret=", Word),
    ("Authorization: ", Rest),
    ("PRIVATE KEY-----", Rest),
];
